---
Shaders:
  - Stage: Compute
    Entry: main
    SpecializationConstants:
      - { ConstantID: 0, Type: Float32, Value: 3 }
DispatchParameters:
  DispatchGroupCount: [ 2,
  1, 1 ]
Buffers:
  - { Name: In, Format: Float32, Channels: 2, Data: [ 1, -0, 0x1p1, 1e9 ] }
  - { Name: Out, Format: Float32, Stride: 8, FillSize: 16, FillValue: 7 }
  - { Name: Wanted, Format: Float32, Stride: 8, Data: [ 0.33333331, 0, 0.66666669, 333333344 ] }
Results:
  - { Result: Thirds, Rule: BufferFloatULP, ULPT: 1, Actual: Out, Expected: Wanted }
PushConstants:
  - Stage: Compute
    Values:
      - { Format: Hex32, Offset: 0, Data: [ 0x10 ] }
DescriptorSets:
  - Resources:
    - { Name: In, Kind: RWBuffer, VulkanBinding: { Binding: 0 } }
    - { Name: Out, Kind: RWStructuredBuffer, HasCounter: true, VulkanBinding: { Binding: 1, CounterBinding: 2 } }
...
