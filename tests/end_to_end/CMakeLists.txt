scenario(perf_routes)
