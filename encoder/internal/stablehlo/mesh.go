package stablehlo

import (
	"slices"

	"github.com/amber/amber/encoder/internal/mlir"
	"github.com/amber/amber/internal/format/ir"
)

// A few bytes can describe a large mesh, each of whose devices costs instructions. maxDevices
// bounds one mesh, and maxShards the sum of devices times values over the ops that use meshes.
const (
	maxDevices = 1 << 12
	maxShards  = 1 << 20
)

// spendShards counts an op and its values against maxShards.
func (im *translator) spendShards(devices, values int) {
	im.Need(values < (maxShards-im.shards)/devices, "the program's values have more than %d shards in all", maxShards)
	im.shards += (1 + values) * devices
}

// deviceMesh is a grid of devices with named axes. Places number its points in row-major order.
type deviceMesh struct {
	axes    map[string]meshAxis
	devices []int // at each place
}

// meshAxis is an axis of a mesh, or a part of one.
type meshAxis struct{ size, stride int }

// mesh returns the mesh that a's field of that name holds or refers to.
func (c *site) mesh(a attrs) deviceMesh {
	if symbol, ok := a.dict.Get("mesh").(mlir.Symbol); ok {
		a = c.meshNamed(string(symbol))
	}
	if a.has("stablehlo.mesh") {
		a = a.group("stablehlo.mesh")
	} else {
		a = a.group("mesh")
	}
	m, places := deviceMesh{axes: map[string]meshAxis{}}, 1
	for i := range slices.Backward(a.array("axes")) {
		axis := a.entry("axes", i)
		size := axis.int("size")
		c.Need(0 < size && size <= maxDevices/places, "expected a mesh of 1 to %d devices", maxDevices)
		m.axes[axis.string("name")] = meshAxis{size, places}
		places *= size
	}
	m.devices = a.intsOr("device_ids", ir.Axes(places))
	c.Need(len(m.devices) == places, "expected %d device ids, found %d", places, len(m.devices))
	c.spendShards(places, len(c.args)+len(c.results))
	return m
}

// meshNamed returns attributes that hold a mesh: those of its op, unless the module keeps its meshes as text.
func (c *site) meshNamed(name string) attrs {
	if op := c.symbols[name]; op != nil {
		return c.attrsOf(op)
	}
	if c.textMeshes == nil {
		c.textMeshes = c.shardyText(c.module, "meshes").group("meshes").dict
	}
	c.Need(c.textMeshes.Get(name) != nil, "there is no mesh @%s", name)
	return c.wrap("mesh", c.textMeshes.Get(name))
}

// meshAxis returns the axis that a reference names.
func (c *site) meshAxis(m deviceMesh, ref attrs) meshAxis {
	axis, ok := m.axes[ref.string("name")]
	c.Need(ok, "the mesh has no axis %q", ref.string("name"))
	if !ref.has("sub_axis_info") {
		return axis
	}
	before, size := ref.group("sub_axis_info").int("pre_size"), ref.group("sub_axis_info").int("size")
	divides := func(part, whole int) bool { return part > 0 && whole%part == 0 }
	c.Need(divides(before, axis.size) && divides(size, axis.size/before),
		"(%d)%d is no part of an axis of size %d", before, size, axis.size)
	return meshAxis{size, axis.stride * axis.size / before / size}
}

// along returns a place's number along some axes taken as one, and the place where that number is 0.
func along(axes []meshAxis, place int) (number, origin int) {
	origin = place
	for _, axis := range axes {
		coordinate := place / axis.stride % axis.size
		number = number*axis.size + coordinate
		origin -= coordinate * axis.stride
	}
	return number, origin
}

// groupsAlong returns the groups of devices that differ only along some axes, each in row-major order of those axes.
func (c *site) groupsAlong(m deviceMesh, axes []meshAxis) (groups [][]int) {
	members := 1
	for _, axis := range axes {
		members *= axis.size
		c.Need(members <= len(m.devices), "the axes of a group of devices overlap")
	}
	byOrigin := map[int][]int{}
	for place, device := range m.devices {
		number, origin := along(axes, place)
		if byOrigin[origin] == nil {
			byOrigin[origin] = make([]int, members)
			groups = append(groups, byOrigin[origin])
			c.Need(len(groups)*members <= len(m.devices), "the axes of a group of devices overlap")
		}
		byOrigin[origin][number] = device
	}
	return groups
}

// meshGroups returns the replica groups that some axes of a mesh make. It returns none for a symbol that describes no mesh.
func (c *site) meshGroups(a attrs) [][]int {
	m := c.mesh(a)
	if len(m.axes) == 0 {
		return nil
	}
	var axes []meshAxis
	for i := range a.array("axes") {
		axes = append(axes, c.meshAxis(m, a.entry("axes", i)))
	}
	return c.groupsAlong(m, axes)
}
