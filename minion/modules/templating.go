package modules

var templateFunctions = slsutilFunctions
