/* Turning any bytes into text that every report can hold. */
#pragma once

/* A copy for g_free, with control characters, noncharacters and invalid UTF-8 spelled \xNN. */
char *spell_as_text(const char *bytes);
