//! Names generated code for perf, bpftrace, gdb and flame graphs, through libperfmap.
//!
//! ```no_run
//! # let (code, size) = (std::ptr::null(), 0);
//! let map = perfmap::Perfmap::open()?;
//! let name = map.publish("Parser::scan", code, size)?; // when it is final, before it runs
//! drop(name); // before its memory is reused
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! Any thread may use or drop any handle. Each keeps the library open.

mod describe;
mod sys;

use std::ffi::{CStr, OsStr};
use std::io::{Error, Result};
use std::mem::{size_of, transmute};
use std::os::raw::{c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};
use std::sync::Arc;

use describe::Arena;
pub use describe::{FrameRule, FrameStep, Kind, Line, Object, Section, Symbol, Unwinders};

/// A member left out takes its environment variable, and without one the default.
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// A list out of `journal,perfmap,jitdump,ring,gdb`, or `none`.
    pub sinks: Option<&'a str>,
    pub dir: Option<&'a Path>,
    pub disk_limit: Option<u64>,
    pub cache_limit: Option<u64>,
    /// Hears one line for each fault that the library worked around. It must not call the library.
    pub diagnostic: Option<fn(&str)>,
}

/// An open handle. Its clones share it.
#[derive(Clone, Debug)]
pub struct Perfmap(Arc<Handle>);

#[derive(Debug)]
struct Handle(*mut sys::Perfmap);

/// Names for code in your own memory. Dropping it retires those that nothing has replaced since.
#[must_use = "dropping it retires the names"]
#[derive(Debug)]
pub struct Published(Perfmap, *mut sys::Published);

/// Code in the code cache. Dropping it frees the code, which must never run again.
#[must_use = "dropping it frees the code"]
#[derive(Debug)]
pub struct Installed(Perfmap, *const u8);

/// bpftrace attaches at `uprobe:IMAGE:"SYMBOL"`.
#[derive(Clone, Debug)]
pub struct ProbePoint {
    pub image: PathBuf,
    pub symbol: String,
    pub offset: u64,
}

// SAFETY: libperfmap takes its own lock, and any thread may make any call.
unsafe impl Send for Handle {}
unsafe impl Sync for Handle {}
unsafe impl Send for Published {}
unsafe impl Sync for Published {}
unsafe impl Send for Installed {}
unsafe impl Sync for Installed {}

fn check(result: c_int) -> Result<()> {
    match result {
        0 => Ok(()),
        _ => Err(Error::from_raw_os_error(-result)),
    }
}

fn before_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}

fn parse_sinks(list: &str) -> Result<u32> {
    let (mut arena, mut sinks) = (Arena::default(), 0);
    check(unsafe { sys::perfmap_parse_sinks(arena.string(list)?, &mut sinks) })?;
    Ok(sinks)
}

/// A panic must not unwind through the library, which holds its lock.
unsafe extern "C" fn forward(context: *mut c_void, diagnostic: &sys::Diagnostic) {
    let hear = transmute::<*mut c_void, fn(&str)>(context);
    let message = CStr::from_ptr(diagnostic.message).to_string_lossy();
    std::mem::forget(std::panic::catch_unwind(|| hear(&message)));
}

// SAFETY, for the calls below: the handle is open, each pointer is to a borrow or an arena that
// outlives the call, and the library keeps none of them. Only the kernel reads published code.
impl Perfmap {
    pub fn open() -> Result<Self> {
        Self::open_with(Options::default())
    }

    /// The first handle of a process fixes the folder and the limits. Later ones add their sinks.
    pub fn open_with(options: Options) -> Result<Self> {
        let (mut arena, mut map) = (Arena::default(), null_mut());
        let options = sys::Options {
            size: size_of::<sys::Options>(),
            sinks: options.sinks.map_or(Ok(0), parse_sinks)?,
            code_cache: 0,
            dir: arena.optional(options.dir.map(|dir| dir.as_os_str().as_bytes()))?,
            disk_limit: options.disk_limit.unwrap_or(0),
            cache_limit: options.cache_limit.unwrap_or(0),
            diagnostic: options.diagnostic.and(Some(forward)),
            diagnostic_context: options.diagnostic.map_or(null_mut(), |hear| hear as *mut c_void),
        };
        check(unsafe { sys::perfmap_open(&options, &mut map) })?;
        Ok(Self(Arc::new(Handle(map))))
    }

    fn raw(&self) -> *mut sys::Perfmap {
        self.0 .0
    }

    /// Starts more sinks, and replays the live symbols into them.
    pub fn enable_sinks(&self, list: &str) -> Result<()> {
        check(unsafe { sys::perfmap_enable_sinks(self.raw(), parse_sinks(list)?) })
    }

    /// Names code in your own memory. Call it after the last `mmap` or `mprotect` of its pages.
    pub fn publish<'a>(
        &self,
        symbol: impl Into<Symbol<'a>>,
        code: *const u8,
        size: usize,
    ) -> Result<Published> {
        self.publish_batch(&[(symbol.into(), code, size)])
    }

    /// Names many functions at far less cost each: all of them, or none.
    pub fn publish_batch(&self, functions: &[(Symbol, *const u8, usize)]) -> Result<Published> {
        let (mut arena, mut made) = (Arena::default(), null_mut());
        let symbols = functions
            .iter()
            .map(|(symbol, code, size)| arena.symbol(symbol, *code, *size))
            .collect::<Result<Vec<_>>>()?;
        check(unsafe {
            sys::perfmap_publish_as_object(self.raw(), symbols.as_ptr(), symbols.len(), &mut made)
        })?;
        Ok(Published(self.clone(), made))
    }

    /// Names each function of an ELF object, with its lines and unwind rules: all of them, or none.
    pub fn publish_object(&self, object: &Object) -> Result<Published> {
        let (mut arena, mut made) = (Arena::default(), null_mut());
        let object = arena.object(object)?;
        check(unsafe { sys::perfmap_publish_object(self.raw(), &object, &mut made) })?;
        Ok(Published(self.clone(), made))
    }

    /// Copies position-independent code into the code cache, where it takes uprobes.
    pub fn install<'a>(&self, symbol: impl Into<Symbol<'a>>, code: &[u8]) -> Result<Installed> {
        let (mut arena, mut entry) = (Arena::default(), null());
        let symbol = arena.symbol(&symbol.into(), code.as_ptr(), code.len())?;
        check(unsafe { sys::perfmap_install_batch(self.raw(), &symbol, 1, &mut entry) })?;
        Ok(Installed(self.clone(), entry))
    }

    /// The name, start and size of the live symbol that covers an address.
    #[allow(clippy::not_unsafe_ptr_arg_deref)] // it is only compared
    pub fn lookup(&self, address: *const u8) -> Option<(String, *const u8, usize)> {
        let mut range = sys::Range { code: null(), size: 0 };
        let mut name = vec![0; sys::NAME_MAX + 1];
        let result = unsafe {
            sys::perfmap_lookup(self.raw(), address, &mut range, name.as_mut_ptr(), name.len())
        };
        check(result).ok()?;
        Some((String::from_utf8_lossy(before_nul(&name)).into(), range.code, range.size))
    }
}

impl Installed {
    /// Where the code runs, for as long as `self` lives.
    pub fn entry(&self) -> *const u8 {
        self.1
    }

    pub fn probe_point(&self) -> Result<ProbePoint> {
        let mut point = sys::ProbePoint { image: [0; 4096], symbol: [0; 256], offset: 0 };
        check(unsafe { sys::perfmap_probe_point(self.0.raw(), self.1, &mut point) })?;
        Ok(ProbePoint {
            image: OsStr::from_bytes(before_nul(&point.image)).into(),
            symbol: String::from_utf8_lossy(before_nul(&point.symbol)).into(),
            offset: point.offset,
        })
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        unsafe { sys::perfmap_close(self.0) }
    }
}

impl Drop for Published {
    fn drop(&mut self) {
        unsafe { sys::perfmap_retire_object(self.0.raw(), self.1) };
    }
}

impl Drop for Installed {
    fn drop(&mut self) {
        unsafe { sys::perfmap_retire(self.0.raw(), self.1) };
    }
}
