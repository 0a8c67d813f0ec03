scenario(usage)
