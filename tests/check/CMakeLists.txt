scenario(rules)
scenario(producers)
