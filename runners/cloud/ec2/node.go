package ec2

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/runners/cloud/driver"
)

func tagOf(tags []types.Tag, key string) string {
	for _, tag := range tags {
		if aws.ToString(tag.Key) == key {
			return aws.ToString(tag.Value)
		}
	}
	return ""
}

// nodesOf returns each instance once.
func nodesOf(instances []types.Instance) (nodes []driver.Node) {
	seen := map[string]bool{}
	for _, instance := range instances {
		if id := aws.ToString(instance.InstanceId); !seen[id] {
			seen[id] = true
			nodes = append(nodes, nodeOf(instance))
		}
	}
	return nodes
}

func nodeOf(i types.Instance) driver.Node {
	id := aws.ToString(i.InstanceId)
	node := driver.Node{
		ID: id, Name: cmp.Or(tagOf(i.Tags, "Name"), id), Image: aws.ToString(i.ImageId), Size: string(i.InstanceType),
		State: string(stateOf(i)), Ready: stateOf(i) == types.InstanceStateNameRunning, Details: fields(i),
		PublicIPs: given(aws.ToString(i.PublicIpAddress), aws.ToString(i.Ipv6Address)), PrivateIPs: given(aws.ToString(i.PrivateIpAddress)),
		Labels: given(tagOf(i.Tags, labelTag)),
	}
	// Salt passes on the names of EC2's XML, which the SDK changes for these.
	for _, names := range [][2]string{{"publicIpAddress", "ipAddress"}, {"publicDnsName", "dnsName"}, {"state", "instanceState"}} {
		if v, found := node.Details.Delete(names[0]); found {
			node.Details.Set(names[1], v)
		}
	}
	return node
}

// given returns the words that are not empty.
func given(words ...string) (kept []string) {
	for _, word := range words {
		if word != "" {
			kept = append(kept, word)
		}
	}
	return kept
}

// fields returns one of the SDK's structs as a dict, with keys that begin in lower case and without the fields that are
// not set.
func fields(item any) *value.Dict {
	text, _ := json.Marshal(item) // they hold only text, numbers and times
	parsed, _ := value.ParseJSON(text)
	dict, _ := tidy(parsed).(*value.Dict)
	return dict
}

func tidy(v any) any {
	switch v := v.(type) {
	case *value.List:
		for i, item := range v.Items {
			v.Items[i] = tidy(item)
		}
	case *value.Dict:
		kept := value.NewDict()
		for key, field := range v.All() {
			if name := value.Str(key); field != nil && field != "" && name != "" {
				kept.Set(strings.ToLower(name[:1])+name[1:], tidy(field))
			}
		}
		return kept
	}
	return v
}
