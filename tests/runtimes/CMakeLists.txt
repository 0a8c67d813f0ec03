scenario(unchanged)
