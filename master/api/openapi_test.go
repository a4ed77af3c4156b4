package api_test

import (
	"fmt"
	"mime"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/master/api"
)

var openAPI = sync.OnceValue(func() *value.Dict {
	return must(yaml.Parse("openapi.yaml", string(must(os.ReadFile("openapi.yaml"))))).(*value.Dict)
})

// operations returns what the file describes, by the pattern that the route table would have for it.
var operations = sync.OnceValue(func() map[string]*value.Dict {
	all, paths := map[string]*value.Dict{}, openAPI().Dict("paths")
	for key := range paths.All() {
		path := strings.Replace(value.Str(key), "{path}", "{path...}", 1)
		if path == "/" {
			path = "/{$}"
		}
		for method := range paths.Dict(key).All() {
			all[strings.ToUpper(value.Str(method))+" "+path] = paths.Dict(key).Dict(method)
		}
	}
	return all
})

var operationMux = sync.OnceValue(func() *http.ServeMux {
	mux := http.NewServeMux()
	for pattern := range operations() {
		mux.Handle(pattern, http.NotFoundHandler())
	}
	return mux
})

func resolved(node *value.Dict) *value.Dict {
	if ref, ok := strings.CutPrefix(node.Str("$ref"), "#/"); ok {
		found, _ := value.Traverse(openAPI(), ref, "/")
		node, _ = found.(*value.Dict)
	}
	return node
}

// checkAgainstOpenAPI is given every answer of every test.
func checkAgainstOpenAPI(a answer) error {
	_, pattern := operationMux().Handler(a.Request)
	if pattern == "" || operations()[pattern] == nil {
		return nil
	}
	response := resolved(operations()[pattern].Dict("responses").Dict(strconv.Itoa(a.StatusCode)))
	mediaType, _, _ := mime.ParseMediaType(a.Header.Get("Content-Type"))
	parse := func() (any, error) { return value.ParseJSON([]byte(a.text)) }
	if mediaType == "application/x-yaml" {
		mediaType, parse = "application/json", func() (any, error) { return yaml.Parse("answer", a.text) }
	}
	schema := response.Dict("content").Dict(mediaType).Dict("schema")
	if schema == nil {
		return fmt.Errorf("it has no such status with the type %s", mediaType)
	} else if mediaType != "application/json" {
		return nil
	}
	body, err := parse()
	if err != nil {
		return err
	}
	return conforms(body, schema, "")
}

func jsonTypes(v any) []string {
	switch v.(type) {
	case bool:
		return []string{"boolean"}
	case int64:
		return []string{"integer", "number"}
	case float64:
		return []string{"number"}
	case string:
		return []string{"string"}
	case *value.List:
		return []string{"array"}
	case *value.Dict:
		return []string{"object"}
	}
	return nil
}

// conforms knows the words of a schema that the file's answers use.
func conforms(v any, schema *value.Dict, at string) error {
	schema = resolved(schema)
	choices, _ := value.Items(schema.Get("enum"))
	if v == nil && schema.Get("nullable") == true {
		return nil
	} else if schema.Has("type") && !slices.Contains(jsonTypes(v), schema.Str("type")) || choices != nil && !value.Contains(choices, v) {
		return fmt.Errorf("%s is %s, want %s", at, value.Repr(v), value.Repr(schema))
	}
	object, _ := v.(*value.Dict)
	required, _ := value.Items(schema.Get("required"))
	for _, key := range required {
		if !object.Has(key) {
			return fmt.Errorf("%s lacks %s", at, key)
		}
	}
	for key, member := range object.All() {
		inner := schema.Dict("properties").Dict(key)
		if inner == nil && schema.Get("additionalProperties") == false {
			return fmt.Errorf("%s has %s, which is not described", at, key)
		} else if inner == nil {
			inner = schema.Dict("additionalProperties")
		}
		if err := conforms(member, inner, at+"/"+value.Str(key)); err != nil {
			return err
		}
	}
	items, _ := value.Items(v)
	for _, item := range items {
		if err := conforms(item, schema.Dict("items"), at+"[]"); err != nil {
			return err
		}
	}
	return nil
}

func TestOpenAPIDescribesEveryRouteAndNoOther(t *testing.T) {
	routes := slices.DeleteFunc(api.Patterns(), func(pattern string) bool { return strings.Contains(pattern, " /console") })
	for _, pattern := range routes {
		if operations()[pattern] == nil {
			t.Errorf("%s is not described", pattern)
		}
	}
	for pattern, operation := range operations() {
		security, isSet := value.Items(operation.Get("security"))
		if !slices.Contains(routes, pattern) {
			t.Errorf("%s is described, and is no route", pattern)
		} else if open := isSet && len(security) == 0; open != (admitted[pattern] == everyone) {
			t.Errorf("%s is described as open: %v", pattern, open)
		}
	}
	var walk func(any)
	walk = func(v any) {
		node, _ := v.(*value.Dict)
		if node.Has("$ref") && resolved(node) == nil {
			t.Errorf("%s leads nowhere", node.Str("$ref"))
		}
		items, _ := value.Items(v)
		for _, e := range node.Entries() {
			items = append(items, e.Value)
		}
		for _, item := range items {
			walk(item)
		}
	}
	walk(openAPI())
}
