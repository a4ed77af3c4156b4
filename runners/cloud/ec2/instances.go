package ec2

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/smithy-go"

	"github.com/natronhq/natron/runners/cloud/driver"
)

const (
	pageSize = 1000
	// maxTokens bounds how many instances, one after another, a label can have had within a day.
	maxTokens = 100
)

// Create implements driver.Driver. The client token comes from the label, so a request that is sent again, by this master
// or the next, returns the first one's instance. A label outlives an instance that somebody else terminates, and EC2
// remembers its token for a day or more, so a spent token gives way to the next of a series.
func (d *Driver) Create(ctx context.Context, r driver.Request, sending func() error) (driver.Node, error) {
	l, err := read(r)
	if err != nil {
		return driver.Node{}, err
	}
	image, err := d.image(ctx, l.Image)
	if err != nil {
		return driver.Node{}, err
	}
	l.useImage(image)
	if err := d.lookUpNames(ctx, l); err != nil {
		return driver.Node{}, err
	}
	if err := sending(); err != nil {
		return driver.Node{}, err
	}
	for n := range maxTokens {
		l.input.ClientToken = new(fmt.Sprintf("%s-%d", r.Label, n))
		instance, err := d.run(ctx, &l.input, r.Label)
		if err != nil {
			return driver.Node{}, err
		} else if instance != nil {
			node := nodeOf(*instance)
			node.Name, node.Ready = r.Name, false // the answer to a repeated request is as old as the first
			return node, nil
		}
	}
	return driver.Node{}, fmt.Errorf("EC2 remembers %d earlier instances of this machine; destroy it and create it anew", maxTokens)
}

// CreateIsIdempotent implements driver.Idempotent.
func (*Driver) CreateIsIdempotent() {}

// run returns the instance of a request, or nil if its client token is spent.
func (d *Driver) run(ctx context.Context, input *sdk.RunInstancesInput, label string) (*types.Instance, error) {
	sent := attempts{repeatable: true}
	out, err := d.runInstances(ctx, input, sent.watch)
	switch {
	case hasCode(err, "IdempotentInstanceTerminated"):
		return nil, nil
	case hasCode(err, "IdempotentParameterMismatch"): // the options or the newest image have changed since the token was used
		return d.earlierInstance(ctx, label, *input.ClientToken)
	case err != nil:
		return nil, sent.result(err)
	case len(out.Instances) == 0 || out.Instances[0].InstanceId == nil:
		return nil, &driver.Unsure{Err: errors.New("EC2's answer names no instance")}
	case ending(out.Instances[0]):
		return nil, nil
	}
	return &out.Instances[0], nil
}

// earlierInstance returns a label's instance, or nil if that of a client token has ended. EC2 lists neither a very new
// instance nor one that ended long ago, so only time tells those apart.
func (d *Driver) earlierInstance(ctx context.Context, label, token string) (found *types.Instance, _ error) {
	err := d.untilKnown(ctx, func() error {
		listed, err := d.listInstances(ctx, filter("tag:"+labelTag, label))
		if i := slices.IndexFunc(listed, func(i types.Instance) bool { return !ending(i) }); i >= 0 {
			found = &listed[i]
		} else if err == nil && !slices.ContainsFunc(listed, func(i types.Instance) bool { return aws.ToString(i.ClientToken) == token }) {
			return notListed("of the client token " + token)
		}
		return err
	})
	if err != nil && !unknownID(err) {
		return nil, &driver.Unsure{Err: err}
	}
	return found, nil
}

// notListed makes an empty answer the same as the error that EC2 may give in its place.
func notListed(instance string) error {
	return &smithy.GenericAPIError{Code: "InvalidInstanceID.NotFound", Message: "EC2 does not list the instance " + instance}
}

func filter(name string, values ...string) types.Filter {
	return types.Filter{Name: &name, Values: values}
}

func stateOf(i types.Instance) types.InstanceStateName {
	if i.State == nil {
		return ""
	}
	return i.State.Name
}

// ending reports whether an instance is terminated, or bound to be. EC2 lists it for about an hour more.
func ending(i types.Instance) bool {
	return stateOf(i) == types.InstanceStateNameTerminated || stateOf(i) == types.InstanceStateNameShuttingDown
}

// instances returns those that exist, the oldest first.
func (d *Driver) instances(ctx context.Context, filters ...types.Filter) ([]types.Instance, error) {
	found, err := d.listInstances(ctx, filters...)
	return slices.DeleteFunc(found, ending), err
}

// listInstances is instances with those that are ending or have lately ended.
func (d *Driver) listInstances(ctx context.Context, filters ...types.Filter) (found []types.Instance, _ error) {
	reservations, err := all(func(token *string) ([]types.Reservation, *string, error) {
		out, err := d.describeInstances(ctx, &sdk.DescribeInstancesInput{Filters: filters, MaxResults: new(int32(pageSize)), NextToken: token})
		if err != nil {
			return nil, nil, err
		}
		return out.Reservations, out.NextToken, nil
	})
	for _, reservation := range reservations {
		found = append(found, reservation.Instances...)
	}
	slices.SortStableFunc(found, func(a, b types.Instance) int { return aws.ToTime(a.LaunchTime).Compare(aws.ToTime(b.LaunchTime)) })
	return found, err
}

// instance returns an instance in any state.
func (d *Driver) instance(ctx context.Context, id string) (found types.Instance, _ error) {
	err := d.untilKnown(ctx, func() error {
		out, err := d.describeInstances(ctx, &sdk.DescribeInstancesInput{InstanceIds: []string{id}})
		if err != nil {
			return err
		} else if len(out.Reservations) == 0 || len(out.Reservations[0].Instances) == 0 {
			return notListed(id)
		}
		found = out.Reservations[0].Instances[0]
		return nil
	})
	return found, err
}

// Find implements driver.Driver.
func (d *Driver) Find(ctx context.Context, name, label string) ([]driver.Node, error) {
	named, err := d.instances(ctx, filter("tag:Name", name))
	named = slices.DeleteFunc(named, func(i types.Instance) bool { return tagOf(i.Tags, "Name") != name }) // a filter has wildcards
	if err != nil || label == "" {
		return nodesOf(named), err
	}
	labelled, err := d.instances(ctx, filter("tag:"+labelTag, label))
	return nodesOf(append(labelled, named...)), err
}

// List implements driver.Driver.
func (d *Driver) List(ctx context.Context) ([]driver.Node, error) {
	found, err := d.instances(ctx)
	return nodesOf(found), err
}

// Destroy implements driver.Driver. An id counts as gone only once it has stayed unknown for longer than a new one does.
func (d *Driver) Destroy(ctx context.Context, id string) error {
	instance, err := d.instance(ctx, id)
	// A persistent spot request would replace its instance, so it goes first.
	if request := aws.ToString(instance.SpotInstanceRequestId); err == nil && request != "" {
		err = send(ctx, d, d.cancelSpotRequests, &sdk.CancelSpotInstanceRequestsInput{SpotInstanceRequestIds: []string{request}})
		if unknownID(err) {
			err = nil
		}
	}
	if err == nil {
		err = send(ctx, d, d.terminateInstances, &sdk.TerminateInstancesInput{InstanceIds: []string{id}})
	}
	if err == nil {
		err = d.awaitState(ctx, id, types.InstanceStateNameTerminated)
	}
	if err != nil && !unknownID(err) {
		return err
	}
	return d.releaseAddresses(ctx, id)
}

// Power implements driver.Driver.
func (d *Driver) Power(ctx context.Context, id string, action driver.Power) error {
	ids, sent := []string{id}, attempts{repeatable: action != driver.Reboot}
	if action == driver.Reboot {
		return sent.result(send(ctx, d, d.rebootInstances, &sdk.RebootInstancesInput{InstanceIds: ids}, sent.watch))
	}
	// EC2 refuses to start an instance that is stopping, or to stop one that is pending.
	err := d.awaitState(ctx, id, types.InstanceStateNameRunning, types.InstanceStateNameStopped)
	if err != nil {
		return err
	}
	goal := types.InstanceStateNameRunning
	switch action {
	case driver.Start:
		err = send(ctx, d, d.startInstances, &sdk.StartInstancesInput{InstanceIds: ids}, sent.watch)
	case driver.Stop:
		goal = types.InstanceStateNameStopped
		err = send(ctx, d, d.stopInstances, &sdk.StopInstancesInput{InstanceIds: ids}, sent.watch)
	default:
		return fmt.Errorf("the ec2 driver lacks the action %s", action)
	}
	if err != nil {
		return sent.result(err)
	}
	return d.awaitState(ctx, id, goal)
}

// awaitState waits until an instance is in one of some states.
func (d *Driver) awaitState(ctx context.Context, id string, states ...types.InstanceStateName) error {
	return d.await(ctx, fmt.Sprintf("the instance %s to be %s", id, states[0]), func() (bool, error) {
		instance, err := d.instance(ctx, id)
		if err == nil && ending(instance) && states[0] != types.InstanceStateNameTerminated {
			return false, endOf(instance)
		}
		return slices.Contains(states, stateOf(instance)), err
	})
}

// endOf says why an instance is ending.
func endOf(i types.Instance) error {
	reason := cmp.Or(aws.ToString(i.StateTransitionReason), "EC2 gives no reason")
	if i.StateReason != nil {
		reason = cmp.Or(aws.ToString(i.StateReason.Message), reason)
	}
	return fmt.Errorf("the instance %s is %s: %s", aws.ToString(i.InstanceId), stateOf(i), reason)
}

// Lost implements driver.LossReporter. EC2 terminates a new instance if it cannot make its volumes, for example.
func (d *Driver) Lost(ctx context.Context, id string) error {
	out, err := d.describeInstances(ctx, &sdk.DescribeInstancesInput{InstanceIds: []string{id}})
	if unknownID(err) {
		return nil
	} else if err != nil {
		return err
	}
	for _, reservation := range out.Reservations {
		if i := slices.IndexFunc(reservation.Instances, ending); i >= 0 {
			return endOf(reservation.Instances[i])
		}
	}
	return nil
}
