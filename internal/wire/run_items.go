package wire

// The requests for the children of a step with for_each.
const (
	// ListItems counts a step's children, and returns a page of them without their results.
	ListItems Method[ItemsQuery, ItemPage] = "runs.items"
	// ShowItem returns one child.
	ShowItem Method[ItemQuery, StepDetail] = "runs.item"
)

// ItemsQuery asks for the children with a Status, or for all if that is empty, after skipping some.
type ItemsQuery struct {
	StepQuery
	Status string
	Skip   int
}

// ItemQuery names a child by its index in the step's list.
type ItemQuery struct {
	StepQuery
	Index int
}

// ItemPage is some of a step's children. Counts has the number of all of them for each status.
type ItemPage struct {
	Counts map[string]int
	Items  []ItemSummary
}

// ItemSummary is a child without its result. Item is its item as text, masked and shortened.
type ItemSummary struct {
	Index        int
	Item, Status string
}
