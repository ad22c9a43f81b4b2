//! Gives shared and private memory their first contents, and takes a launch's preset images out again.

use super::Machine;
use crate::GarbageSource;

impl Machine<'_> {
    pub(crate) fn preset_shared(&mut self) {
        if self.shared_bytes == 0 {
            return;
        }
        let garbage = self.job.garbage.words(GarbageSource::SharedMemory);
        self.shared.chunks_mut(garbage.len()).for_each(|words| words.copy_from_slice(&garbage[..words.len()]));
        for range in self.job.zeroed_shared {
            bytemuck::cast_slice_mut::<u32, u8>(&mut self.shared)[range.start as usize..range.end as usize].fill(0);
        }
        let images = self.job.images;
        if !images.shared.is_empty() {
            self.shared_image().copy_from_slice(&images.shared);
        }
    }

    /// For the wave that is about to start.
    pub(crate) fn preset_private(&mut self) {
        let images = self.job.images;
        self.each_private_byte(|item, at, byte| *byte = images.private[item][at]);
    }

    pub(crate) fn save_shared(&mut self) {
        self.record.images.shared_offset = self.job.images.shared_offset;
        if !self.job.images.shared.is_empty() {
            self.record.images.shared = self.shared_image().to_vec();
        }
    }

    /// For the wave that has just ended.
    pub(crate) fn save_private(&mut self) {
        let mut saved = std::mem::take(&mut self.record.images.private);
        if saved.is_empty() {
            saved.clone_from(&self.job.images.private);
        }
        self.each_private_byte(|item, at, byte| saved[item][at] = *byte);
        (self.record.images.private, self.record.images.private_offset) = (saved, self.job.images.private_offset);
    }

    fn shared_image(&mut self) -> &mut [u8] {
        let images = self.job.images;
        &mut bytemuck::cast_slice_mut(&mut self.shared)[images.shared_offset as usize..][..images.shared.len()]
    }

    /// Visits the running wave's bytes of the images, each with its work-item and its place in that one's image.
    fn each_private_byte(&mut self, mut visit: impl FnMut(usize, usize, &mut u8)) {
        let (images, lanes) = (self.job.images, self.job.kernel.wave_size as usize);
        for (item, image) in images.private.iter().enumerate().skip(self.wave as usize * lanes).take(lanes) {
            let start = images.private_offset as usize;
            self.private_up_to((start + image.len()) as u64);
            let memory: &mut [u8] = bytemuck::cast_slice_mut(&mut self.private);
            for at in start..start + image.len() {
                visit(item, at - start, &mut memory[(at / 4 * lanes + item % lanes) * 4 + at % 4]);
            }
        }
    }
}
