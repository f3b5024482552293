// A module of its own, so it can use only what Steelyard makes public.
module example.com/sums

go 1.26.0
