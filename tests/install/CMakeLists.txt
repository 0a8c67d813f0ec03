scenario(prefix)
scenario(package)
scenario(linking)
scenario(manual)
scenario(completion)

# The scenario builds this against the installed tree; here the compiler and the linter see it.
add_library(install.user OBJECT outside/user.c)
target_link_libraries(install.user PRIVATE stubgen)
