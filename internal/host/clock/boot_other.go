//go:build !linux

package clock

import "time"

// Boot returns an id that is the same until the machine reboots, or "" if the system has none.
func Boot() string { return "" }

func uptime() time.Duration { return 0 }

func suspended() time.Duration { return 0 }
