# Results go to the output folder alone.
name: local
