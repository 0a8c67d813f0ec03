"""Classes that today's javac would not write. Each function gives a class and the hooks' log by
case. The last two also give a part of the reason by refused method."""

from interpreter.class_writer import ClassWriter, u2

PUBLIC = 1
THROW = "aconst_null athrow"
NPE = "!NullPointerException"


def old_code(version):
    made = ClassWriter(f"Version{version}", version)
    made.method("subroutine", "()I", "jsr s:7 iload_1 ireturn iconst_0 ireturn astore_0 iconst_3 istore_1 ret 0")
    made.method("wideForms", "()I", "jsr_w i:14 goto_w i:7 iconst_0 ireturn iload_1 ireturn "
                "wide astore s:299 iconst_4 istore_1 wide ret s:299", locals=300)
    made.method("fullStack", "()J", "iconst_1 dconst_1 lconst_1 lreturn", stack=5)
    # The handler covers a return, but must not catch what its hook throws.
    made.method("returnWithFailingHook", "()I", "iconst_1 ireturn pop iconst_2 ireturn", handlers=[(0, 2, 2)])
    made.method("coveredReturn", "()I", f"iconst_0 ifeq s:5 iconst_1 ireturn {THROW} pop iconst_2 ireturn",
                handlers=[(0, 8, 8)])
    made.method("lineInsideInstruction", "()V", f"sipush s:0 {THROW}", LineNumberTable=[u2(0, 1), u2(1, 2)])
    logs = {"subroutine": "( )3", "wideForms": "( )4", "fullStack": "( )1", "returnWithFailingHook": "( )1",
            "coveredReturn": "( )2", "lineInsideInstruction": f"( {NPE}"}
    for shift in range(4):
        # One return moves the switch against its alignment, and another its targets.
        padding = "0 " * (-(shift + 8) % 4)
        size = 1 + len(padding) // 2 + 16
        before = "nop " * shift + "iconst_0 ifeq s:5 iconst_0 ireturn iconst_5"
        for name, cases in (("tableswitch", "i:5 i:5"), ("lookupswitch", "i:1 i:5")):
            made.method(f"{name}{shift}", "()I", f"{before} {name} {padding} i:{size} {cases} i:{size + 2} "
                        "iconst_0 ireturn iconst_1 ireturn")
            logs[f"{name}{shift}"] = "( )1"
    return made, logs


def constructors(version):
    made = ClassWriter(f"Constructors{version}", version)
    call = f"invokespecial {made.reference('<init>', '()V', made.parent)}"
    uninitialized_this = b"\xff" + u2(10, 2) + b"\x06\x01" + u2(0)
    shapes = {
        "twoCalls": ("Z", f"iload_1 ifeq s:9 aload_0 {call} {THROW} aload_0 {call} {THROW}", [uninitialized_this]),
        "movedThis": ("B", f"aload_0 iconst_0 istore_0 {call} {THROW}", []),
        "thisBeforeNew": ("C", f"new s:{made.parent} aload_0 {call} {call} {THROW}", []),
        "noCall": ("S", THROW, []),
    }
    for name, (parameter, code, frames) in shapes.items():
        made.method("<init>", f"({parameter})V", code, access=PUBLIC, StackMapTable=frames)
        constructor = made.reference("<init>", f"({parameter})V")
        made.method(name, "()V", f"new s:{made.this} iconst_0 invokespecial {constructor} return")
    return made, dict.fromkeys(shapes, f"( (0 {NPE} {NPE}")


def monitors():
    """A compiler gives up on a method in which an exception could reach a monitor twice."""
    made = ClassWriter("Monitors")
    made.method("returnUnderHandler", "()V", f"ldc_w s:{made.this} astore_0 aload_0 monitorenter aload_0 monitorexit "
                "return aload_0 monitorexit athrow", handlers=[(6, 9, 9), (9, 11, 9)])
    return made, {"returnUnderHandler": "( )"}


def limits():
    made = ClassWriter("Limits")

    def jump_over_return(distance):
        return f"iconst_0 ifeq s:{distance} return {'nop ' * (distance - 5)} return return"

    made.method("longest", "()V", "nop " * 65534 + "return")
    made.method("long", "()V", "nop " * 65000 + "return")
    made.method("nearlyHuge", "()V", "nop " * 7999 + "return")
    made.method("farthest", "()V", jump_over_return(32767))
    made.method("far", "()V", jump_over_return(32700))
    made.method("locals", "()V", "return", locals=65534, access=PUBLIC)
    made.method("stack", "()V", "return", stack=65535, access=PUBLIC)
    made.method("handlers", "()V", "nop return " * 300 + "athrow", handlers=[(0, 600, 600)] * 300)
    refusals = {"longest": "64 KiB", "nearlyHuge": "8,000 bytes", "farthest": "32 KiB", "locals": "no room",
                "stack": "no room", "handlers": "too many exception handlers"}
    return made, {"long": "( )", "far": "( )"}, refusals


def full_pool():
    made = ClassWriter("FullPool").method("any", "()V", "return")
    while len(made.constants) < 65530:
        made.text(str(len(made.constants)))
    return made, {}, {"any": "constant pool is full"}
