package cloud

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
)

// Order asks for one machine.
type Order struct {
	Name string
	// Profile may be empty if the options name a provider.
	Profile string
	// Layers go over the profile's options, the last on top.
	Layers []*value.Dict
	// Requires names the machines of the same map that must be up first.
	Requires []string
}

// ordersOf returns the machines of some maps, each after those that it requires. The last map includes the others.
func ordersOf(files []mapFile) ([]Order, error) {
	byName, namedIn := map[string]Order{}, map[string]string{}
	var names []string
	for _, file := range files {
		for _, profile := range file.profiles.Entries() {
			for _, machine := range machinesOf(profile) {
				order, err := orderOf(value.Str(profile.Key), machine)
				if first, twice := namedIn[order.Name]; twice {
					err = fmt.Errorf("the machine %s is named twice, first in %s", order.Name, first)
				}
				if err != nil {
					return nil, source.Errorf(file.name, machine.Line, "%w", err)
				}
				byName[order.Name], namedIn[order.Name] = order, file.name
				names = append(names, order.Name)
			}
		}
	}
	orders, err := inOrder(names, byName)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", files[len(files)-1].name, err)
	}
	return orders, nil
}

// machinesOf reads a profile's machines: one name, a map, or a list of either.
func machinesOf(profile value.Entry) (machines []value.Entry) {
	items, isList := value.Items(profile.Value)
	if !isList && profile.Value != nil {
		items = []any{profile.Value}
	}
	for _, item := range items {
		if named, ok := item.(*value.Dict); ok {
			machines = append(machines, named.Entries()...)
		} else {
			machines = append(machines, value.Entry{Key: item, Line: profile.Line})
		}
	}
	return machines
}

func orderOf(profile string, machine value.Entry) (order Order, err error) {
	if order.Name, err = fn.Convert[string](machine.Key); err != nil {
		return order, fmt.Errorf("the name %s: %w", value.Show(machine.Key), err)
	}
	options, ok := machine.Value.(*value.Dict)
	if !ok && machine.Value != nil {
		return order, fmt.Errorf("the machine %s is a %s, want a map of options", order.Name, value.TypeName(machine.Value))
	}
	options = options.Clone()
	if requires, _ := options.Delete("requires"); requires != nil {
		if order.Requires, err = fn.Convert[[]string](requires); err != nil {
			return order, fmt.Errorf("requires of %s: %w", order.Name, err)
		}
	}
	order.Profile, order.Layers = profile, []*value.Dict{options}
	return order, nil
}

func inOrder(names []string, byName map[string]Order) (orders []Order, err error) {
	placed := map[string]bool{}
	var place func(names, chain []string) error
	place = func(next, chain []string) error {
		for _, name := range next {
			order, known := byName[name]
			switch {
			case placed[name]:
				continue
			case !known:
				return fmt.Errorf("%s requires %q, which is not in the map%s", chain[len(chain)-1], name, source.Suggest(name, names))
			case slices.Contains(chain, name):
				return fmt.Errorf("machines require each other: %s -> %s", strings.Join(chain, " -> "), name)
			}
			if err := place(order.Requires, append(chain, name)); err != nil {
				return err
			}
			placed[name] = true
			orders = append(orders, order)
		}
		return nil
	}
	err = place(names, nil)
	return orders, err
}

// Narrow reduces what Service.Query has listed to the machines of a map, and reports whether one of their providers
// could not be asked.
func (c *Config) Narrow(listed *value.Dict, orders []Order) (narrowed *value.Dict, failed bool, err error) {
	narrowed = value.NewDict()
	for _, order := range orders {
		p, _, err := c.ownOptions(order)
		if err != nil {
			return nil, false, err
		}
		switch entries := listed.Dict(p.Alias).Dict(p.Driver); {
		case entries == nil: // it was not among those to ask
		case entries.Has(order.Name):
			p.File(narrowed, value.NewDict(order.Name, entries.Get(order.Name)))
		case entries.Has("Error"):
			p.File(narrowed, entries)
			failed = true
		default:
			p.File(narrowed, value.NewDict(order.Name, "Absent"))
		}
	}
	return narrowed, failed, nil
}
