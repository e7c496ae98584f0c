// Nearly all the time is in mix, which is inlined into Step. Step keeps no frame pointer.
package main

type World struct{ state uint64 }

func mix(state, step uint64) uint64 { return state*31 + state/(step|3) + state/(step|5) }

//go:noinline
func (world *World) Step(count uint64) {
	for step := uint64(0); step < count; step++ {
		world.state = mix(world.state, step)
	}
}

func main() { (&World{1}).Step(20000000) }
