//! The allocator of the command and of the Python package.
//!
//! Readers and workers free each other's buffers, which the system's allocator handles slowly.

use std::alloc::{GlobalAlloc, Layout};

use mimalloc::MiMalloc;

/// Memory that goes back is slow to get again, so this is above the size of a table's usual buffers.
const LARGE: usize = 20 << 20;

/// mimalloc keeps freed memory for a second, in which one long series would pile up a third more.
/// So whatever a large block did not reuse goes back to the system.
struct Thrifty;

#[global_allocator]
static ALLOCATOR: Thrifty = Thrifty;

#[inline(always)]
fn tidied(block: *mut u8, size: usize) -> *mut u8 {
    if size >= LARGE {
        // SAFETY: it may be called at any time, and touches only memory that is free.
        unsafe { libmimalloc_sys::mi_collect(true) };
    }
    block
}

// SAFETY: each call is passed on as it is.
unsafe impl GlobalAlloc for Thrifty {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        tidied(unsafe { MiMalloc.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        tidied(unsafe { MiMalloc.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        tidied(unsafe { MiMalloc.realloc(block, layout, size) }, size)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}
