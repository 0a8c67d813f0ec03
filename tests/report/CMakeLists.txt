scenario(formats)
scenario(page)
