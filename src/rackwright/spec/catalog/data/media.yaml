# Cheapest first: cages that links join get the first medium that fits them all and reaches.
cat6:
  kind: twisted-pair
  reach: {1G: 100m, 10G: 37m}
  source: &usual The usual reach of the medium. Unconfirmed.
dac:
  kind: direct-attach
  reach: {10G: 5m, 25G: 3m, 40G: 3m, 50G: 3m, 100G: 3m, 200G: 2m, 400G: 2m, 800G: 1.5m}
  fastest_lane: 100G
  source: *usual
multimode:
  optics: SR
  reach: {10G: 300m, 25G: 100m, 40G: 100m, 50G: 100m, 100G: 100m, 200G: 100m, 400G: 50m, 800G: 50m}
  fastest_lane: 100G
  source: *usual
single-mode:
  optics: DR
  reach: {10G: 10km, 25G: 10km, 40G: 10km, 50G: 2km, 100G: 500m, 200G: 500m, 400G: 500m, 800G: 500m}
  source: *usual
