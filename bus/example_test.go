package bus_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"time"

	"github.com/natronhq/natron/bus"
)

func Example() {
	// On a master's machine these are "127.0.0.1:4506" and bus.DefaultDir.
	address, dir, stop := exampleMaster()
	defer stop()

	client, err := bus.Connect(address, dir)
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	type order struct {
		Items int `json:"items"`
	}
	ctx := context.Background()
	for _, o := range []order{{1}, {12}} {
		if err := client.Send(ctx, "shop/order", o); err != nil {
			log.Fatal(err)
		}
	}

	// Without NoWait this goes on for ever. The next run begins where this one ended.
	large := bus.Subscription{Name: "packer", Tag: "shop/*", Where: "data.items > 10", Since: time.Now().Add(-time.Hour), NoWait: true}
	err = client.Subscribe(ctx, large, func(event bus.Event) error {
		var o order
		err := json.Unmarshal(event.Data, &o)
		fmt.Println(event.Tag, o.Items)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: shop/order 12
}
