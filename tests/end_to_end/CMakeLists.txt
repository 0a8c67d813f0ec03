scenario(perf_routes)
scenario(demo)
