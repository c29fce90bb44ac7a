package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/amber/amber/internal/app/textfile"
	"github.com/amber/amber/internal/base/keypath"
	"github.com/amber/amber/tensor"
	"github.com/amber/amber/vm"
)

// Bind reads files and literals, and returns a tensor for each port. Members go to the port with their name or,
// if called arr_N, to port N. NAME=SOURCE overrides a member. Those without a name fill the remaining ports in order.
// Noun is "input" or "result". A member that nothing takes gets a warning, unless it is named after a spare port.
func Bind(noun string, ports []vm.Port, sources []string, spare ...vm.Port) ([]*tensor.Tensor, error) {
	b := newBinder(noun, ports)
	for _, source := range sources {
		if err := b.add(source); err != nil {
			return nil, err
		}
	}
	b.strays = slices.DeleteFunc(b.strays, func(o offer) bool {
		return slices.ContainsFunc(spare, func(port vm.Port) bool { return port.Name == o.Name })
	})
	chosen, err := b.choose()
	if err != nil {
		return nil, err
	}
	tensors := make([]*tensor.Tensor, len(ports))
	for i, o := range chosen {
		if tensors[i], err = o.Read(ports[i]); err != nil {
			return nil, fmt.Errorf("%s, as %s %d (%s): %w", o.source, noun, i, Escape(ports[i].Name), err)
		}
	}
	if len(b.strays) > 0 {
		Warnf("%s: no %s is named after %s, such as %q", b.strays[0].source, noun, Count(len(b.strays), "member"), b.strays[0].Name)
	}
	return tensors, nil
}

// offer is a member, and what messages call the place that it came from.
type offer struct {
	textfile.Member
	source string
}

type binder struct {
	noun          string
	ports         []vm.Port
	names         []string
	byName, byKey map[string]int

	// overrides and members have an entry for each port, from NAME=SOURCE and from the names in files.
	overrides, members []*offer
	unnamed, strays    []offer
}

func newBinder(noun string, ports []vm.Port) *binder {
	b := &binder{
		noun: noun, ports: ports, byName: map[string]int{}, byKey: map[string]int{},
		overrides: make([]*offer, len(ports)), members: make([]*offer, len(ports)),
	}
	for i := range ports {
		b.byName["arr_"+strconv.Itoa(i)] = i
	}
	for i, port := range ports {
		b.names = append(b.names, port.Name)
		b.byName[port.Name] = i
		b.byKey[keypath.Key(port.Name)] = i
	}
	return b
}

// match returns the port that each name stands for, or -1.
func (b *binder) match(names ...string) []int {
	keys := keypath.Match(names, b.names)
	found := make([]int, len(names))
	for i, name := range names {
		port, exact := b.byName[name]
		switch {
		case exact:
			found[i] = port
		case keys[i] != "":
			found[i] = b.byKey[keys[i]]
		default:
			found[i] = -1
		}
	}
	return found
}

// add takes SOURCE or NAME=SOURCE.
func (b *binder) add(source string) error {
	name, rest, hasEquals := strings.Cut(source, "=")
	_, isPort := b.byName[name]
	if !hasEquals || exists(source) || !isPort && isType(name) {
		offers, err := readSource(source, b.ports)
		if err != nil {
			return err
		}
		return b.place(offers)
	}
	port := b.match(name)[0]
	if port < 0 {
		return fmt.Errorf("%.60q is no file, and no %s is named %.60q: expected %s", source, b.noun, name, b.describe())
	}
	offers, err := readSource(rest, b.ports[port:port+1])
	if err != nil {
		return err
	}
	if len(offers) != 1 {
		own := slices.Index(b.match(namesOf(offers)...), port)
		if own < 0 {
			return fmt.Errorf("%s: expected one tensor, or one named %q, found %d", Name(rest), name, len(offers))
		}
		offers = offers[own:]
	}
	return b.assign(b.overrides, port, offers[0])
}

// place gives the members of one file to the ports that they are named after.
func (b *binder) place(offers []offer) error {
	ports := b.match(namesOf(offers)...)
	matchesNone := !slices.ContainsFunc(ports, func(port int) bool { return port >= 0 })
	for i, o := range offers {
		var err error
		switch {
		case o.Name == "":
			b.unnamed = append(b.unnamed, o)
		case ports[i] >= 0:
			err = b.assign(b.members, ports[i], o)
		case matchesNone || b.noun != "input" || strings.HasPrefix(o.Name, "arr_"):
			err = b.stray(o)
		default:
			b.strays = append(b.strays, o)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *binder) assign(slots []*offer, port int, o offer) error {
	if slots[port] != nil {
		return fmt.Errorf("%s: %s %d (%s) is given twice", o.source, b.noun, port, Escape(b.names[port]))
	}
	slots[port] = &o
	return nil
}

// choose returns the offer for each port.
func (b *binder) choose() ([]*offer, error) {
	chosen := make([]*offer, len(b.ports))
	unnamed := b.unnamed
	given := len(unnamed)
	for i := range chosen {
		if chosen[i] = cmp.Or(b.overrides[i], b.members[i]); chosen[i] != nil {
			given++
		} else if len(unnamed) > 0 {
			chosen[i] = &unnamed[0]
			unnamed = unnamed[1:]
		}
	}
	missing := slices.Index(chosen, nil)
	switch {
	case missing >= 0 && len(b.strays) > 0:
		return nil, fmt.Errorf("%w: %s is missing", b.stray(b.strays[0]), Escape(b.names[missing]))
	case missing >= 0 && given > 0:
		return nil, fmt.Errorf("expected %s, found %d: %s is missing", b.describe(), given, Escape(b.names[missing]))
	case given != len(b.ports):
		return nil, fmt.Errorf("expected %s, found %d", b.describe(), given)
	}
	return chosen, nil
}

func (b *binder) stray(o offer) error {
	return fmt.Errorf("%s: expected %s, found one named %q", o.source, b.describe(), o.Name)
}

// describe returns "2 inputs (x: 3xf32, y: i32)".
func (b *binder) describe() string {
	if len(b.ports) == 0 {
		return Count(0, b.noun)
	}
	const maxListed = 12
	var texts []string
	for _, port := range b.ports[:min(len(b.ports), maxListed)] {
		texts = append(texts, Escape(port.String()))
	}
	if len(b.ports) > maxListed {
		texts = append(texts, "and more, which --info lists")
	}
	return fmt.Sprintf("%s (%s)", Count(len(b.ports), b.noun), strings.Join(texts, ", "))
}

func namesOf(offers []offer) []string {
	names := make([]string, len(offers))
	for i, o := range offers {
		names[i] = o.Name
	}
	return names
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
