//! The allocator of the command and of the Python package.
//!
//! Readers and workers free each other's buffers, which the system's allocator handles slowly.

use std::alloc::{GlobalAlloc, Layout};

use mimalloc::MiMalloc;

/// Memory that goes back is slow to get again, so this is above the size of a table's usual buffers.
const LARGE: usize = 20 << 20;

/// mimalloc keeps freed memory for a second, in which one long series would pile up a third more.
/// So when a large block is freed, the free memory that threads share goes back to the system.
struct Thrifty;

#[global_allocator]
static ALLOCATOR: Thrifty = Thrifty;

#[inline(always)]
fn tidy_after(freed: Layout) {
    if freed.size() >= LARGE {
        // SAFETY: it may be called at any time, and touches only memory that is free.
        unsafe { libmimalloc_sys::mi_collect(true) };
    }
}

// SAFETY: each call is passed on as it is.
unsafe impl GlobalAlloc for Thrifty {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { MiMalloc.alloc(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe { MiMalloc.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let moved = unsafe { MiMalloc.realloc(block, layout, size) };
        tidy_after(layout);
        moved
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { MiMalloc.dealloc(block, layout) };
        tidy_after(layout);
    }
}
