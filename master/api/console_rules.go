package api

// ruleRoutes are those of the page of rules, beside its list and its trials.
func ruleRoutes() []route {
	return []route{
		{"POST /reactions/dismiss", runsCommands(pauseCommand("reactor.dismiss")), (*exchange).changePause},
	}
}
