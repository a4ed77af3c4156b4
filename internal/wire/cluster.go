package wire

// Requests about the master itself.
const (
	// Status describes the cluster as the member that is asked sees it.
	Status Method[Nothing, ClusterStatus] = "status"
	// Backup returns a piece of a backup. An empty piece is its end.
	Backup Method[Piece, []byte] = "backup"
	// Checkpoint is Backup for a member that asks for another's checkpoint.
	Checkpoint Method[Piece, []byte] = "checkpoint"
)

// Piece names the next part of a transfer. The receiver picks a random id, and begins at offset 0.
type Piece struct {
	Transfer uint64
	Offset   int64
	// StateOnly leaves the events out of a backup. Leaderless accepts one of a member that may not have everything.
	StateOnly, Leaderless bool
}

// ClusterStatus is one member's view. A lone master has no name and is its only member.
type ClusterStatus struct {
	Member, Leader string
	// Problem says why writes or events are refused, if they are.
	Problem string
	// Warnings say what needs attention although work is taken.
	Warnings []string
	Members  []MemberStatus
	// Pauses are those that this member knows of.
	Pauses []Pause
}

// MemberStatus is what a member last told of itself.
type MemberStatus struct {
	Name, Address string
	Reachable     bool
	// Role is leader, follower, behind or unreachable.
	Role string
	// Seq is the last record that it has folded, and Lag how many the furthest member has beyond that.
	Seq, Lag uint64
	// Connections counts its minions and commands.
	Connections int
	LowDisk     bool
}
