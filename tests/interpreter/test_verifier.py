"""Wrong code never runs, and the message gives its place."""

from class_writer import ClassWriter, u2
from java_tools import JavaScenario

# descriptor, code, and what the message says after the method's name
WRONG_CODE = [
    ("()I", "iadd ireturn", "iadd at offset 0: it needs int, but the stack is empty"),
    ("()I", "fconst_0 ireturn", "ireturn at offset 1: it needs int, but the stack has float"),
    ("()I", "lconst_0 ireturn", "ireturn at offset 1: it needs int, but the stack has long"),
    ("()I", "return", "return at offset 0: the method returns int"),
    ("()[I", "iconst_1 newarray 11 areturn", "areturn at offset 3: it needs int[], but the stack has long[]"),
    ("()I", "iconst_1 arraylength ireturn", "it needs an array of any type, but the stack has int"),
    ("()J", "iconst_1 newarray 8 iconst_0 laload lreturn", "it needs long[], but the stack has byte[]"),
    ("()V", "iconst_1 newarray 3 return", "unknown array type code 3"),
    ("()V", "iconst_0 " * 9 + "return", "iconst_0 at offset 8: the stack grows past max_stack, 8"),
    ("()V", "iconst_0 " * 7 + "dup2 return", "dup2 at offset 7: the stack grows"),
    ("()V", "lconst_0 pop return", "pop at offset 1: it splits a long or a double"),
    ("()V", "dconst_0 iconst_0 swap return", "it splits"),
    ("()V", "lconst_0 iconst_0 dup2 return", "it splits"),
    ("()V", "iconst_0 dup_x1 return", "it needs 2 slots, but the stack has 1"),
    ("()I", "iload_0 ireturn", "it needs int, but local 0 has no usable value"),
    ("()I", "iload 4 ireturn", "local 4 is out of range: max_locals is 4"),
    ("()V", "lconst_0 lstore_3 return", "local 4 is out of range"),
    ("()V", "wide iinc s:300 s:1 return", "local 300 is out of range"),
    ("(F)V", "iinc 0 1 return", "it needs int, but local 0 has float"),
    ("(J)I", "iload_1 ireturn", "local 1 has half of a long or double"),
    ("(J)J", "iconst_0 istore_1 lload_0 lreturn", "local 0 has no usable value"),
    ("(I)[I", "aload_0 areturn", "but local 0 has int"),
    ("()V", "goto s:1", "goto at offset 0: no instruction begins at its target, 1"),
    ("()V", "goto s:-1", "its target, -1"),
    ("()V", "goto_w i:2147483647", "its target, 2147483647"),
    ("()V", "goto s:4 wide iload s:0 return", "its target, 4"),
    ("()V", "nop", "nop at offset 0: execution runs off the end"),
    ("()V", "iconst_0 goto s:-1", "paths reach offset 0 with stacks of 0 and 1 slots"),
    ("(I)V", "iconst_0 iload_0 ifeq s:5 pop aconst_null return", "different types on the stack"),
    ("(I)V", "iload_0 pop aconst_null astore_0 goto s:-4", "iload_0 at offset 0: it needs int, but"),
    ("(I[I[J)J", "aload_1 iload_0 ifeq s:5 pop aload_2 iconst_0 laload lreturn",
     "it needs long[], but the stack has an array of any type"),
    ("()V", "sipush 0", "sipush at offset 0: the code ends inside the instruction"),
    ("()V", "wide", "the code ends inside"),
    ("()V", "wide nop return", "it has no wide form"),
    ("()V", "203", "instruction at offset 0: unknown opcode"),
    ("()V", "iconst_0 tableswitch 0 0 i:0 i:1 i:0", "the switch has a negative range"),
    ("()V", "iconst_0 tableswitch 0 0 i:0 i:-2147483648 i:2147483647", "the code ends inside"),
    ("()V", "iconst_0 tableswitch 0 0 i:19 i:0 i:0 i:2 return", "its target, 3"),
    ("()V", "iconst_0 lookupswitch 0 0 i:27 i:2 i:5 i:27 i:5 i:27 return", "not in ascending order"),
    ("()V", "ldc 1 return", "constant 1 has the wrong type"),
    ("()V", "getstatic s:999 return", "constant 999 is not a field reference"),
    ("()V", "invokestatic s:2 return", "constant 2 is not a method reference"),
    ("(I)V", "fconst_0 invokestatic {itself} return", "it needs int, but the stack has float"),
    ("()V", "iconst_0 putstatic {array} return", "it needs int[], but the stack has int"),
]


class Verifier(JavaScenario):
    def refusal(self, writer):
        writer.save(self.classes)
        refused = self.exec(writer.name, "run", status=1)
        self.assertEqual(refused.stdout, "")
        return refused.stderr

    def test_wrong_code_is_refused_with_its_place(self):
        for descriptor, code, reason in WRONG_CODE:
            with self.subTest(code):
                writer = ClassWriter("Wrong")
                writer.field("array", "[I")
                code = code.format(itself=writer.reference("run", descriptor),
                                   array=writer.reference("array", "[I"))
                message = self.refusal(writer.method("run", descriptor, code))
                self.assertRegex(message, r"Wrong\.class: Wrong\.run, \w+ at offset \d+: ")
                self.assertIn(reason, message)

    def test_a_wrong_structure_is_refused(self):
        def sound():
            return ClassWriter("Wrong").method("run", "()V", "return")

        dangling, unknown, mistyped, orphan = sound(), sound(), sound(), sound()
        orphan.parent = 999
        dangling.constant(9, u2(2, 999))
        unknown.constant(2, b"")
        mistyped.field("array", "[I", 1234)
        for writer, reason in [
            (dangling, r"byte \d+, in the constant pool: constant 999 is not a NameAndType entry"),
            (unknown, r"byte \d+, in the constant pool: unknown constant tag 2"),
            (orphan, r"byte \d+, in the class and its supertypes: constant 999 is not a Class entry"),
            (mistyped, r"byte \d+, in the fields: the value of array has the wrong type"),
            (sound().method("run", "()V", "return"), r"defines run \(\)V twice"),
            (sound().method("other", "(V)V", "return"), "is not a valid method descriptor"),
            (sound().method("other", "(L;)V", "return"), "is not a valid method descriptor"),
            (sound().method("other", "(JJJ)V", "return"), "fewer locals than parameters"),
            (sound().method("other", "()V", ""), "0 bytes of code"),
        ]:
            self.assertRegex(self.refusal(writer), reason)

    def test_a_class_name_may_hold_parentheses(self):
        writer = ClassWriter("Odd").method("run", "()I", "iconst_3 ireturn")
        writer.method("other", "(LOdd$a (b);)V", "return").save(self.classes)
        self.assertEqual(self.exec("Odd", "run").stdout, "3\n")

    def test_a_method_too_costly_to_verify_is_refused(self):
        writer = ClassWriter("Costly").method("run", "()V", "goto s:3 " * 20000 + "return", locals=65535)
        self.assertIn("too many locals and branches", self.refusal(writer))
