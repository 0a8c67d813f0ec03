scenario(clean)
scenario(doctor)
