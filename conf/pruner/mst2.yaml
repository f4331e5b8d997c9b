defaults: [mst1]
