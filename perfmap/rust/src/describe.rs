//! What a generator says about its code, and the C form of that.

use std::ffi::CString;
use std::io::Result;
use std::mem::size_of;
use std::os::raw::c_char;
use std::ptr::null;

use crate::sys;

/// Picks a frame's colour in reports.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub enum Kind {
    #[default]
    Compiled,
    Stub,
    Interpreter,
}

/// From `offset` up to the next entry, the code came from this line.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    pub offset: u32,
    pub line: u32,
    pub file: &'a str,
}

/// As `enum perfmap_frame_rule`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub enum FrameRule {
    Address,
    Saved,
    Restored,
    Moved,
    Lost,
    Indirect,
}

/// As `struct perfmap_frame_step`: a change to the frame that holds from `offset` on.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct FrameStep {
    pub offset: u32,
    pub rule: FrameRule,
    /// A DWARF register number.
    pub reg: u32,
    pub value: i32,
}

/// Who follows the unwind rules. By default only profilers and debuggers do.
#[derive(Clone, Copy, Debug)]
pub struct Unwinders(u32);

impl Default for Unwinders {
    fn default() -> Self {
        Self(sys::UNWIND_FOR_TOOLS)
    }
}

impl Unwinders {
    /// This process's unwinder follows them too, so panics and backtraces pass through the code.
    ///
    /// # Safety
    /// The rules must be true of the code at their addresses for as long as it is published.
    pub unsafe fn in_process() -> Self {
        Self(0)
    }
}

/// A function's name and details. Tools show it as `group::name`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Symbol<'a> {
    pub group: Option<&'a str>,
    pub name: &'a str,
    pub kind: Kind,
    pub lines: &'a [Line<'a>],
    /// Unwind rules. `Some(&[])` is a leaf that never moves the stack pointer.
    pub frame: Option<&'a [FrameStep]>,
    /// Or one CIE and one FDE, whose address range is replaced by the symbol's.
    pub eh_frame: Option<&'a [u8]>,
    pub unwinders: Unwinders,
}

impl<'a> From<&'a str> for Symbol<'a> {
    fn from(name: &'a str) -> Self {
        Self { name, ..Self::default() }
    }
}

/// Where a section of a relocatable object was loaded.
#[derive(Clone, Copy, Debug)]
pub enum Section<'a> {
    Index(u32, *const u8),
    /// The name of a section, or of a symbol in it, whose address this then is.
    Named(&'a str, *const u8),
}

/// An ELF file as a compiler or linker wrote it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Object<'a> {
    pub elf: &'a [u8],
    pub sections: &'a [Section<'a>],
    /// Is added to the addresses in the headers, as for a shared object.
    pub bias: usize,
    pub group: Option<&'a str>,
    pub kind: Kind,
    pub unwinders: Unwinders,
}

/// Owns what the C structs of one call point to. Growing it moves none of that.
#[derive(Default)]
pub(crate) struct Arena {
    strings: Vec<CString>,
    lines: Vec<Vec<sys::Line>>,
    details: Vec<Vec<sys::Details>>,
    sections: Vec<Vec<sys::Section>>,
}

fn keep<T>(owner: &mut Vec<Vec<T>>, items: Vec<T>) -> *const T {
    owner.push(items);
    owner[owner.len() - 1].as_ptr()
}

impl Arena {
    pub fn string(&mut self, text: impl Into<Vec<u8>>) -> Result<*const c_char> {
        self.strings.push(CString::new(text)?);
        Ok(self.strings[self.strings.len() - 1].as_ptr())
    }

    pub fn optional(&mut self, text: Option<impl Into<Vec<u8>>>) -> Result<*const c_char> {
        text.map_or(Ok(null()), |text| self.string(text))
    }

    fn details(&mut self, symbol: &Symbol) -> Result<*const sys::Details> {
        if symbol.lines.is_empty() && symbol.frame.is_none() && symbol.eh_frame.is_none() {
            return Ok(null());
        }
        let mut lines = Vec::with_capacity(symbol.lines.len());
        for &Line { offset, line, file } in symbol.lines {
            lines.push(sys::Line { offset, line, file: self.string(file)? });
        }
        let details = sys::Details {
            size: size_of::<sys::Details>(),
            line_count: lines.len(),
            lines: keep(&mut self.lines, lines),
            inlines: null(),
            inline_count: 0,
            frame: symbol.frame.map_or(null(), <[_]>::as_ptr),
            frame_step_count: symbol.frame.map_or(0, <[_]>::len),
            eh_frame: symbol.eh_frame.map_or(null(), <[_]>::as_ptr),
            eh_frame_size: symbol.eh_frame.map_or(0, <[_]>::len),
        };
        Ok(keep(&mut self.details, vec![details]))
    }

    pub fn symbol(&mut self, symbol: &Symbol, code: *const u8, size: usize) -> Result<sys::Symbol> {
        Ok(sys::Symbol {
            group: self.optional(symbol.group)?,
            name: self.string(symbol.name)?,
            code,
            size,
            index: 0,
            kind: symbol.kind,
            flags: symbol.unwinders.0,
            time_ns: 0,
            details: self.details(symbol)?,
        })
    }

    pub fn object(&mut self, object: &Object) -> Result<sys::Object> {
        let mut sections = Vec::with_capacity(object.sections.len());
        for section in object.sections {
            let (index, name, address) = match *section {
                Section::Index(index, address) => (index, null(), address),
                Section::Named(name, address) => (0, self.string(name)?, address),
            };
            sections.push(sys::Section { index, name, address });
        }
        Ok(sys::Object {
            size: size_of::<sys::Object>(),
            elf: object.elf.as_ptr(),
            elf_size: object.elf.len(),
            section_count: sections.len(),
            sections: keep(&mut self.sections, sections),
            bias: object.bias,
            group: self.optional(object.group)?,
            kind: object.kind,
            flags: object.unwinders.0,
        })
    }
}
