#include "stubgen/interpreter/generator.h"

const struct template_set *const stubgen_java_templates = NULL;
