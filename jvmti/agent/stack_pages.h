/* The kernel's copy of a stack ends at the first page that was never touched. JDK 25 has such a
 * page in the frame that creates the JVM, which would cut every stack of its start-up. */
#pragma once

/* Reads each page of the calling thread's stack that a sample could hold. */
void stack_pages_touch(void);
