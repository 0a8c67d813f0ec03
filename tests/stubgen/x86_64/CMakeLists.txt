scenario(encoding)
