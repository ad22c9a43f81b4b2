// Runs a compute shader on the first Vulkan device that is a CPU, which is lavapipe.

#include <string.h>
#include <vulkan/vulkan.h>

#include "peer.h"

#define INFO(type, kind, ...) &(type){.sType = VK_STRUCTURE_TYPE_##kind, __VA_ARGS__}
#define TRY(call) (status = (call), check(#call))

static VkDevice device;

// lavapipe has one kind of memory, which the host can see.
static void *allocate(size_t size, VkDescriptorBufferInfo *info) {
  VkDeviceMemory memory;
  void *bytes;
  *info = (VkDescriptorBufferInfo){.range = size};
  TRY(vkCreateBuffer(device, INFO(VkBufferCreateInfo, BUFFER_CREATE_INFO, .size = size, .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT),
                     NULL, &info->buffer));
  TRY(vkAllocateMemory(device, INFO(VkMemoryAllocateInfo, MEMORY_ALLOCATE_INFO, .allocationSize = size), NULL, &memory));
  TRY(vkBindBufferMemory(device, info->buffer, memory, 0));
  TRY(vkMapMemory(device, memory, 0, size, 0, &bytes));
  return memset(bytes, 0, size);
}

static void open_device(void) {
  VkInstance instance;
  VkPhysicalDevice all[16];
  uint32_t count = 16;
  VkApplicationInfo *application = INFO(VkApplicationInfo, APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2);
  TRY(vkCreateInstance(INFO(VkInstanceCreateInfo, INSTANCE_CREATE_INFO, .pApplicationInfo = application), NULL, &instance));
  TRY(vkEnumeratePhysicalDevices(instance, &count, all));
  VkDeviceQueueCreateInfo *queue = INFO(VkDeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &(float){1});
  for (uint32_t nth = 0; nth < count && !device; nth++) {
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(all[nth], &properties);
    if (properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU) continue;
    TRY(vkCreateDevice(all[nth], INFO(VkDeviceCreateInfo, DEVICE_CREATE_INFO, .queueCreateInfoCount = 1, .pQueueCreateInfos = queue),
                       NULL, &device));
  }
  status = !device, check("finding lavapipe");
}

int main(int argc, char **argv) {
  status = argc != 6, check("reading the arguments");
  uint32_t items = atol(argv[4]), group = atol(argv[5]);
  size_t code_size, input_size;
  void *code = slurp(argv[1], &code_size), *input = slurp(argv[2], &input_size);
  open_device();
  VkDescriptorBufferInfo buffers[2];
  memcpy(allocate(input_size, &buffers[0]), input, input_size);
  void *output = allocate(4 * (size_t)items, &buffers[1]);

  const VkDescriptorType storage = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  const VkShaderStageFlagBits stage = VK_SHADER_STAGE_COMPUTE_BIT;
  VkDescriptorSetLayoutBinding bindings[] = {{0, storage, 1, stage}, {1, storage, 1, stage}};
  VkDescriptorSetLayout set_layout;
  VkDescriptorPool pool;
  VkDescriptorSet set;
  TRY(vkCreateDescriptorSetLayout(device, INFO(VkDescriptorSetLayoutCreateInfo, DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = 2,
                                               .pBindings = bindings), NULL, &set_layout));
  TRY(vkCreateDescriptorPool(device, INFO(VkDescriptorPoolCreateInfo, DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1, .poolSizeCount = 1,
                                          .pPoolSizes = &(VkDescriptorPoolSize){storage, 2}), NULL, &pool));
  TRY(vkAllocateDescriptorSets(device, INFO(VkDescriptorSetAllocateInfo, DESCRIPTOR_SET_ALLOCATE_INFO, .descriptorPool = pool,
                                            .descriptorSetCount = 1, .pSetLayouts = &set_layout), &set));
  for (uint32_t nth = 0; nth < 2; nth++)
    vkUpdateDescriptorSets(device, 1, INFO(VkWriteDescriptorSet, WRITE_DESCRIPTOR_SET, .dstSet = set, .dstBinding = nth,
                                           .descriptorCount = 1, .descriptorType = storage, .pBufferInfo = &buffers[nth]), 0, NULL);

  VkShaderModule module;
  VkPipelineLayout layout;
  VkPipeline pipeline;
  TRY(vkCreateShaderModule(device, INFO(VkShaderModuleCreateInfo, SHADER_MODULE_CREATE_INFO, .codeSize = code_size, .pCode = code),
                           NULL, &module));
  TRY(vkCreatePipelineLayout(device, INFO(VkPipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1,
                                          .pSetLayouts = &set_layout, .pushConstantRangeCount = 1,
                                          .pPushConstantRanges = &(VkPushConstantRange){stage, 0, sizeof items}), NULL, &layout));
  VkPipelineShaderStageCreateInfo *entry =
      INFO(VkPipelineShaderStageCreateInfo, PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = stage, .module = module, .pName = "main");
  TRY(vkCreateComputePipelines(device, NULL, 1, INFO(VkComputePipelineCreateInfo, COMPUTE_PIPELINE_CREATE_INFO, .stage = *entry,
                                                     .layout = layout), NULL, &pipeline));

  VkCommandPool commands;
  VkCommandBuffer launch;
  VkQueue queue;
  TRY(vkCreateCommandPool(device, INFO(VkCommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO), NULL, &commands));
  TRY(vkAllocateCommandBuffers(device, INFO(VkCommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = commands,
                                            .commandBufferCount = 1), &launch));
  TRY(vkBeginCommandBuffer(launch, INFO(VkCommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO)));
  vkCmdBindPipeline(launch, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
  vkCmdBindDescriptorSets(launch, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, NULL);
  vkCmdPushConstants(launch, layout, stage, 0, sizeof items, &items);
  vkCmdDispatch(launch, items / group, 1, 1);
  TRY(vkEndCommandBuffer(launch));
  vkGetDeviceQueue(device, 0, 0, &queue);

  double start;
  do {
    start = now();
    TRY(vkQueueSubmit(queue, 1, INFO(VkSubmitInfo, SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &launch), NULL));
    TRY(vkQueueWaitIdle(queue));
  } while (report(start));
  save(argv[3], output, 4 * (size_t)items);
}
