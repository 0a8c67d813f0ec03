#include "stubgen/interpreter/generator.h"

const struct template_set *const java_templates = NULL;
