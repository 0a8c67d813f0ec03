file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(classfile_objects OBJECT ${sources})
set_target_properties(classfile_objects PROPERTIES C_VISIBILITY_PRESET hidden)
add_library(classfile STATIC $<TARGET_OBJECTS:classfile_objects>)
