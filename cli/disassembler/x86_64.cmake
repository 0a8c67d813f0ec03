find_library(ZYDIS Zydis REQUIRED)
target_link_libraries(stubscope PRIVATE ${ZYDIS})
