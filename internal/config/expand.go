package config

import (
	"errors"
	"fmt"
	"os"
	"regexp"

	"go.yaml.in/yaml/v3"
)

// reference matches $${, which stands for ${; then ${NAME} and ${NAME:-fallback}; then any other ${, a mistake.
var reference = regexp.MustCompile(`\$\$\{|\$\{([A-Za-z_][A-Za-z0-9_]*)(:-[^}]*)?\}|\$\{`)

// expandTree replaces variables in values. It runs after parsing, so that no variable can change the file's structure.
func expandTree(node *yaml.Node, key string) error {
	if node.Kind == yaml.ScalarNode {
		expanded, err := expand(node.Value)
		if err != nil {
			return invalidAt(node.Line, key, "%v", err)
		}
		node.Value = expanded
	}
	for i, child := range node.Content {
		childKey := itemKey(key, i)
		if node.Kind == yaml.MappingNode {
			if i%2 == 0 {
				continue
			}
			childKey = joinKey(key, node.Content[i-1].Value)
		}
		if err := expandTree(child, childKey); err != nil {
			return err
		}
	}
	return nil
}

func expand(text string) (string, error) {
	var failure error
	expanded := reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$${" {
			return "${"
		}
		parts := reference.FindStringSubmatch(match)
		name, fallback := parts[1], parts[2]
		value, set := os.LookupEnv(name)
		switch {
		case name == "":
			failure = errors.New("has a broken variable: write ${NAME}, or $${ for a literal ${")
		case value == "" && fallback != "":
			return fallback[len(":-"):]
		case !set:
			failure = fmt.Errorf("the environment variable %s is not set: set it, or write ${%s:-fallback}", name, name)
		}
		return value
	})
	return expanded, failure
}
