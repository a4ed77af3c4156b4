package digitalocean

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/digitalocean/godo"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/runners/cloud/driver"
)

const (
	maxUserData = 64 << 10
	// destroyTime is how long a droplet gets to finish what it is doing and go.
	destroyTime = 10 * time.Minute
)

// Options are those of a machine that this driver reads.
type Options struct {
	Size       string      `arg:"size,required" doc:"The size's slug."`
	Image      string      `arg:"image,required" doc:"The image's slug, name or id."`
	Location   string      `arg:"location,required" doc:"The region's slug or name."`
	KeyName    string      `arg:"ssh_key_name" doc:"An SSH key of the account to put on the droplet."`
	KeyNames   fn.Names    `arg:"ssh_key_names" doc:"Several of them."`
	Private    bool        `arg:"private_networking" doc:"Give it a private address."`
	VPC        string      `arg:"vpc_uuid" doc:"The private network to put it in."`
	Backups    bool        `arg:"backups_enabled" doc:"Turn backups on."`
	IPv6       bool        `arg:"ipv6" doc:"Give it an IPv6 address."`
	Monitoring bool        `arg:"monitoring" doc:"Install DigitalOcean's agent."`
	Tags       fn.Names    `arg:"tags" doc:"Further tags."`
	UserData   string      `arg:"userdata_file" doc:"A file on the master, for cloud-init."`
	Rest       *value.Dict `arg:"**" doc:"Options that do not depend on the driver."`
	_          fn.Lacks    `arg:"create_dns_record,userdata_template,vpc_name"`
}

// read returns the options, and as much of the request as needs no look-up.
func read(r driver.Request) (Options, *godo.DropletCreateRequest, error) {
	o, err := fn.Bind[Options](fn.Args{Keywords: r.Options})
	if err != nil {
		return o, nil, err
	}
	if strings.Trim(strings.ToLower(r.Name), "abcdefghijklmnopqrstuvwxyz0123456789.-") != "" {
		return o, nil, errors.New("the name of a droplet has only letters, digits, dots and dashes")
	}
	var userData []byte
	if o.UserData != "" {
		if userData, err = os.ReadFile(o.UserData); err != nil {
			return o, nil, fmt.Errorf("userdata_file: %w", err)
		} else if len(userData) > maxUserData {
			return o, nil, fmt.Errorf("userdata_file: %s has more than %d bytes", o.UserData, maxUserData)
		}
	}
	return o, &godo.DropletCreateRequest{
		Name: r.Name, Size: strings.ToLower(o.Size), Backups: o.Backups, IPv6: o.IPv6, PrivateNetworking: o.Private, VPCUUID: o.VPC,
		Monitoring: o.Monitoring, Tags: append(o.Tags, r.Label), UserData: source.Decode(userData), SSHKeys: []godo.DropletCreateSSHKey{},
	}, nil
}

// Check implements driver.Driver.
func (*Driver) Check(r driver.Request) error {
	_, _, err := read(r)
	return err
}

// choose returns the item that has a name among its own.
func choose[T any](what, name string, items []T, namesOf func(T) []string) (chosen T, err error) {
	var known []string
	for _, item := range items {
		if slices.Contains(namesOf(item), name) {
			return item, nil
		}
		known = append(known, namesOf(item)...)
	}
	return chosen, fmt.Errorf("DigitalOcean has no %s %q%s", what, name, source.Suggest(name, known))
}

// resolve turns the names of a region, an image and keys into what the API takes.
func (d *Driver) resolve(ctx context.Context, o Options, request *godo.DropletCreateRequest) error {
	regions, err := all(ctx, d, d.api.Regions.List)
	if err != nil {
		return err
	}
	region, err := choose("location", o.Location, regions, func(r godo.Region) []string { return []string{r.Slug, r.Name} })
	if err != nil {
		return err
	}
	images, err := all(ctx, d, d.api.Images.List)
	if err != nil {
		return err
	}
	image, err := choose("image", o.Image, images, func(i godo.Image) []string { return []string{i.Slug, i.Name, strconv.Itoa(i.ID)} })
	if err != nil {
		return err
	}
	request.Region, request.Image = region.Slug, godo.DropletCreateImage{ID: image.ID, Slug: image.Slug}
	if o.KeyName != "" {
		o.KeyNames = append(o.KeyNames, o.KeyName)
	}
	if len(o.KeyNames) == 0 {
		return nil
	}
	keys, err := all(ctx, d, d.api.Keys.List)
	for i := 0; i < len(o.KeyNames) && err == nil; i++ {
		var key godo.Key
		key, err = choose("SSH key", o.KeyNames[i], keys, func(k godo.Key) []string { return []string{k.Name, k.Fingerprint} })
		request.SSHKeys = append(request.SSHKeys, godo.DropletCreateSSHKey{ID: key.ID})
	}
	return err
}

// Create implements driver.Driver. Only a 429 is repeated, since that says that nothing was done.
func (d *Driver) Create(ctx context.Context, r driver.Request, sending func() error) (node driver.Node, err error) {
	o, request, err := read(r)
	if err == nil {
		err = d.resolve(ctx, o, request)
	}
	if err != nil {
		return node, err
	}
	err = d.retry(ctx, throttled, func() error {
		if err := sending(); err != nil {
			return err
		}
		droplet, _, err := d.api.Droplets.Create(ctx, request)
		switch {
		case err == nil && droplet == nil:
			return &driver.Unsure{Err: errors.New("DigitalOcean's answer names no droplet")}
		case err == nil:
			node = nodeOf(*droplet)
		case undecided(err):
			return &driver.Unsure{Err: err}
		}
		return err
	})
	return node, err
}

// Find implements driver.Driver. It asks by name too, because a droplet is given its tags after it is created.
func (d *Driver) Find(ctx context.Context, name, label string) ([]driver.Node, error) {
	by := func(list func(context.Context, string, *godo.ListOptions) ([]godo.Droplet, *godo.Response, error), word string) ([]godo.Droplet, error) {
		return all(ctx, d, func(ctx context.Context, page *godo.ListOptions) ([]godo.Droplet, *godo.Response, error) {
			return list(ctx, url.QueryEscape(word), page) // godo does not escape it
		})
	}
	found, err := by(d.api.Droplets.ListByName, name)
	if err == nil {
		var gpus []godo.Droplet
		gpus, err = all(ctx, d, d.api.Droplets.ListWithGPUs) // a list by name leaves them out
		found = append(found, gpus...)
	}
	if err == nil && label != "" {
		var labelled []godo.Droplet
		labelled, err = by(d.api.Droplets.ListByTag, label)
		found = append(labelled, found...)
	}
	return nodesOf(slices.DeleteFunc(found, func(d godo.Droplet) bool { return d.Name != name && !slices.Contains(d.Tags, label) })), err
}

// List implements driver.Driver.
func (d *Driver) List(ctx context.Context) ([]driver.Node, error) {
	droplets, err := all(ctx, d, d.api.Droplets.List)
	if err != nil {
		return nil, err
	}
	gpus, err := all(ctx, d, d.api.Droplets.ListWithGPUs) // they are listed only when asked for
	return nodesOf(append(droplets, gpus...)), err
}

// Destroy implements driver.Driver.
func (d *Driver) Destroy(ctx context.Context, id string) error {
	number, err := strconv.Atoi(id)
	if err != nil {
		return err
	}
	deadline, accepted := time.Now().Add(destroyTime), false
	for pause := d.retryWait; ; pause = min(2*pause, maxPause) {
		err := d.retry(ctx, transient, func() error {
			if !accepted {
				if _, err := d.api.Droplets.Delete(ctx, number); err != nil {
					return err
				}
				accepted = true
			}
			_, _, err := d.api.Droplets.Get(ctx, number)
			return err
		})
		switch {
		case status(err) == http.StatusNotFound:
			return nil
		case err != nil && status(err) != http.StatusUnprocessableEntity: // which is said while an action is under way
			return err
		case time.Now().After(deadline):
			return cmp.Or(err, fmt.Errorf("the droplet %s is still there after %s", id, destroyTime))
		}
		if err := clock.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// Catalog implements driver.Driver.
func (d *Driver) Catalog(ctx context.Context, what driver.Catalog) (*value.Dict, error) {
	switch what {
	case driver.Sizes:
		return catalog(ctx, d, d.api.Sizes.List, func(s godo.Size) (string, string) { return s.Slug, s.Slug })
	case driver.Images:
		return catalog(ctx, d, d.api.Images.List, func(i godo.Image) (string, string) { return i.Name, strconv.Itoa(i.ID) })
	}
	return catalog(ctx, d, d.api.Regions.List, func(r godo.Region) (string, string) { return r.Name, r.Slug })
}

// catalog lists items by name, or by id where the name is taken.
func catalog[T any](
	ctx context.Context, d *Driver, list func(context.Context, *godo.ListOptions) ([]T, *godo.Response, error), namesOf func(T) (name, id string),
) (*value.Dict, error) {
	items, err := all(ctx, d, list)
	byName := value.NewDict()
	for _, item := range items {
		name, id := namesOf(item)
		if byName.Has(name) {
			name = id
		}
		byName.Set(name, fields(item))
	}
	return byName, err
}

// fields returns one of godo's structs as a dict. They come from JSON, and so can be written as JSON.
func fields(item any) *value.Dict {
	text, _ := json.Marshal(item)
	parsed, _ := value.ParseJSON(text)
	dict, _ := parsed.(*value.Dict)
	return dict
}

// nodesOf returns each droplet once, the oldest first.
func nodesOf(droplets []godo.Droplet) (nodes []driver.Node) {
	slices.SortStableFunc(droplets, func(a, b godo.Droplet) int { return cmp.Compare(a.ID, b.ID) })
	for _, droplet := range slices.CompactFunc(droplets, func(a, b godo.Droplet) bool { return a.ID == b.ID }) {
		nodes = append(nodes, nodeOf(droplet))
	}
	return nodes
}

func nodeOf(d godo.Droplet) driver.Node {
	node := driver.Node{ID: strconv.Itoa(d.ID), Name: d.Name, Size: d.SizeSlug, State: d.Status, Labels: d.Tags, Details: fields(d)}
	if d.Image != nil {
		node.Image = d.Image.Name
	}
	add := func(kind, ip string) {
		if kind == "public" {
			node.PublicIPs = append(node.PublicIPs, ip)
		} else {
			node.PrivateIPs = append(node.PrivateIPs, ip)
		}
	}
	if d.Networks != nil {
		for _, network := range d.Networks.V4 {
			add(network.Type, network.IPAddress)
		}
		for _, network := range d.Networks.V6 {
			add(network.Type, network.IPAddress)
		}
		node.Ready = d.Status == "active" && len(d.Networks.V4) > 0
	}
	return node
}
