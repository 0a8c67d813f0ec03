//! The part of `<stubscope/perfmap.h>` that this crate calls.

use std::os::raw::{c_char, c_int, c_void};

use crate::{FrameStep, Kind};

pub const UNWIND_FOR_TOOLS: u32 = 1 << 2;
pub const NAME_MAX: usize = 16383;

#[repr(C)]
pub struct Diagnostic {
    pub sink: u32,
    pub error: c_int,
    pub message: *const c_char,
}

#[repr(C)]
pub struct Options {
    pub size: usize,
    pub sinks: u32,
    pub code_cache: u32,
    pub dir: *const c_char,
    pub disk_limit: u64,
    pub cache_limit: u64,
    pub diagnostic: Option<unsafe extern "C" fn(*mut c_void, &Diagnostic)>,
    pub diagnostic_context: *mut c_void,
}

#[repr(C)]
pub struct Line {
    pub offset: u32,
    pub line: u32,
    pub file: *const c_char,
}

#[repr(C)]
pub struct Details {
    pub size: usize,
    pub lines: *const Line,
    pub line_count: usize,
    pub inlines: *const c_void,
    pub inline_count: usize,
    pub frame: *const FrameStep,
    pub frame_step_count: usize,
    pub eh_frame: *const u8,
    pub eh_frame_size: usize,
}

#[repr(C)]
pub struct Symbol {
    pub group: *const c_char,
    pub name: *const c_char,
    pub code: *const u8,
    pub size: usize,
    pub index: u32,
    pub kind: Kind,
    pub flags: u32,
    pub time_ns: u64,
    pub details: *const Details,
}

#[repr(C)]
pub struct Section {
    pub index: u32,
    pub name: *const c_char,
    pub address: *const u8,
}

#[repr(C)]
pub struct Object {
    pub size: usize,
    pub elf: *const u8,
    pub elf_size: usize,
    pub sections: *const Section,
    pub section_count: usize,
    pub bias: usize,
    pub group: *const c_char,
    pub kind: Kind,
    pub flags: u32,
}

#[repr(C)]
pub struct Range {
    pub code: *const u8,
    pub size: usize,
}

#[repr(C)]
pub struct ProbePoint {
    pub image: [u8; 4096],
    pub symbol: [u8; 256],
    pub offset: u64,
}

pub enum Perfmap {}
pub enum Published {}

#[link(name = "perfmap")]
extern "C" {
    pub fn perfmap_open(options: &Options, out: &mut *mut Perfmap) -> c_int;
    pub fn perfmap_close(map: *mut Perfmap);
    pub fn perfmap_parse_sinks(list: *const c_char, sinks: &mut u32) -> c_int;
    pub fn perfmap_enable_sinks(map: *mut Perfmap, sinks: u32) -> c_int;
    pub fn perfmap_publish_as_object(
        map: *mut Perfmap,
        symbols: *const Symbol,
        count: usize,
        out: &mut *mut Published,
    ) -> c_int;
    pub fn perfmap_publish_object(
        map: *mut Perfmap,
        object: &Object,
        out: &mut *mut Published,
    ) -> c_int;
    pub fn perfmap_retire_object(map: *mut Perfmap, object: *mut Published) -> c_int;
    pub fn perfmap_install_batch(
        map: *mut Perfmap,
        symbols: *const Symbol,
        count: usize,
        entries: *mut *const u8,
    ) -> c_int;
    pub fn perfmap_retire(map: *mut Perfmap, code: *const u8) -> c_int;
    pub fn perfmap_lookup(
        map: *mut Perfmap,
        address: *const u8,
        range: &mut Range,
        name: *mut u8,
        name_size: usize,
    ) -> c_int;
    pub fn perfmap_probe_point(map: *mut Perfmap, code: *const u8, out: &mut ProbePoint) -> c_int;
}
