//! tests/perfmap/test_hosts.py runs these, and says in $OBJECT where an object with `twice` is.

use std::io::ErrorKind;
use std::sync::atomic::{AtomicBool, Ordering};

use perfmap::{FrameRule, FrameStep, Line, Object, Options, Perfmap, Section, Symbol, Unwinders};

/// Nothing is mapped there.
fn at(offset: usize) -> *const u8 {
    ((1 << 36) + offset) as *const u8
}

fn name_at(map: &Perfmap, address: *const u8) -> Option<String> {
    map.lookup(address).map(|found| found.0)
}

#[test]
fn a_handle_retires_its_own_names_and_no_later_one() {
    let map = Perfmap::open().unwrap();
    let lines = [Line { offset: 0, line: 7, file: "app.src" }];
    let second = Symbol { group: Some("Parser"), name: "scan", lines: &lines, ..Symbol::default() };
    let old = map.publish_batch(&[("old".into(), at(0), 16), (second, at(16), 32)]).unwrap();
    assert_eq!(map.lookup(at(47)), Some(("Parser::scan".into(), at(16), 32)));
    let new = map.publish("new", at(0), 16).unwrap();
    std::thread::spawn(move || drop(old)).join().unwrap();
    assert_eq!((name_at(&map, at(0)), name_at(&map, at(16))), (Some("new".into()), None));
    drop(new);
    assert_eq!(name_at(&map, at(0)), None);
}

#[test]
fn an_object_is_published_whole_or_not_at_all() {
    let map = Perfmap::open().unwrap();
    let elf = std::fs::read(std::env::var_os("OBJECT").unwrap()).unwrap();
    let sections = [Section::Named(".text", at(4096))];
    let object = Object { elf: &elf, sections: &sections, group: Some("c"), ..Object::default() };
    assert!(map.publish_object(&Object { elf: &elf[..elf.len() / 2], ..object }).is_err());
    let published = map.publish_object(&object).unwrap();
    assert_eq!(name_at(&map, at(4097)), Some("c::twice".into()));
    drop(published);
    assert_eq!(name_at(&map, at(4097)), None);
}

#[test]
fn bad_input_is_an_error() {
    static HEARD: AtomicBool = AtomicBool::new(false);
    let map = Perfmap::open().unwrap();
    for name in ["", "a\0b"] {
        assert_eq!(map.publish(name, at(8192), 1).unwrap_err().kind(), ErrorKind::InvalidInput);
    }
    assert!(map.enable_sinks("jornal").is_err());
    let diagnostic: fn(&str) = |line| {
        HEARD.store(!line.is_empty(), Ordering::SeqCst);
        panic!("this stays out of the library");
    };
    let options =
        Options { dir: Some("".as_ref()), diagnostic: Some(diagnostic), ..Options::default() };
    assert!(Perfmap::open_with(options).is_err() && HEARD.load(Ordering::SeqCst));
}

/// Calls its argument, with 16 bytes of frame.
#[cfg(target_arch = "x86_64")]
const CALL_OUT: (&[u8], &[FrameStep]) = (
    b"\x50\xff\xd7\x58\xc3", // push rax; call rdi; pop rax; ret
    &[FrameStep { offset: 1, rule: FrameRule::Address, reg: 7, value: 16 }],
);
#[cfg(target_arch = "aarch64")]
const CALL_OUT: (&[u8], &[FrameStep]) = (
    // str x30, [sp, -16]!; blr x0; ldr x30, [sp], 16; ret
    b"\xfe\x0f\x1f\xf8\x00\x00\x3f\xd6\xfe\x07\x41\xf8\xc0\x03\x5f\xd6",
    &[
        FrameStep { offset: 4, rule: FrameRule::Address, reg: 31, value: 16 },
        FrameStep { offset: 4, rule: FrameRule::Saved, reg: 30, value: -16 },
    ],
);

#[test]
fn installed_code_outlives_its_perfmap_and_a_panic_passes_through_it() {
    let unwinders = unsafe { Unwinders::in_process() };
    let symbol = Symbol { frame: Some(CALL_OUT.1), unwinders, .."call_out".into() };
    let code = Perfmap::open().unwrap().install(symbol, CALL_OUT.0).unwrap();
    let point = code.probe_point().unwrap();
    assert!(point.image.is_file() && point.symbol == "call_out");
    // Before Rust 1.71 there is no "C-unwind". With one pointer, the conventions are the same.
    let call_out: fn(fn()) = unsafe { std::mem::transmute(code.entry()) };
    let thrown = std::panic::catch_unwind(|| call_out(|| std::panic::panic_any(7))).unwrap_err();
    assert_eq!(thrown.downcast_ref(), Some(&7));
}
