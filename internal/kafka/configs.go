package kafka

import (
	"context"
	"fmt"
)

// TopicSettings returns a topic's configuration, with the broker's defaults filled in.
func (c *Cluster) TopicSettings(ctx context.Context, topic string) (map[string]string, error) {
	settings := map[string]string{}
	err := Retry(ctx, func(ctx context.Context) error {
		described, err := c.Admin.DescribeTopicConfigs(ctx, topic)
		if err != nil {
			return err
		}
		resource, err := described.On(topic, nil)
		if err != nil {
			return err
		}
		for _, setting := range resource.Configs {
			settings[setting.Key] = setting.MaybeValue()
		}
		return resource.Err
	})
	if err != nil {
		return nil, fmt.Errorf("reading the settings of %s: %w", topic, err)
	}
	return settings, nil
}
