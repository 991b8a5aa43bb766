package topics

import (
	"hash/crc32"
	"hash/fnv"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"

	"github.com/eoio/eoio/internal/config"
)

func TestHomeAgreesWithOtherClientsAndSurvivesGrowth(t *testing.T) {
	references := map[config.Partitioner]kgo.PartitionerHasher{
		config.Murmur2: func(key []byte, n int) int {
			return kgo.StickyKeyPartitioner(nil).ForTopic("").Partition(&kgo.Record{Key: key}, n)
		},
		config.CRC32: func(key []byte, n int) int { return int(crc32.ChecksumIEEE(key) % uint32(n)) },
		config.FNV1a: kgo.SaramaCompatHasher(func(key []byte) uint32 {
			hash := fnv.New32a()
			hash.Write(key)
			return hash.Sum32()
		}),
	}
	rapid.Check(t, func(t *rapid.T) {
		key := rapid.StringN(1, 40, -1).Draw(t, "key")
		count, factor := rapid.Int32Range(1, 200).Draw(t, "count"), rapid.Int32Range(2, 9).Draw(t, "factor")
		for partitioner, reference := range references {
			home := Home(partitioner, key, count)
			if want := reference([]byte(key), int(count)); int(home) != want {
				t.Fatalf("%s: home %d, want %d", partitioner, home, want)
			}
			if grown := Home(partitioner, key, count*factor); grown%count != home {
				t.Fatalf("%s: home %d is no child of %d", partitioner, grown, home)
			}
		}
	})
}

func TestCRC32IsWhereKcatPutKeys(t *testing.T) {
	// Recorded with kcat's default partitioner on a topic with 7 partitions.
	for key, want := range map[string]int32{
		"cké2405": 0, "cké10420": 0, "ckéé51": 1, "ckéé5764809": 1, "cké823550": 3, "ck346": 4, "ck16": 4,
		"ck7213": 4, "cké59": 5, "ckéé754": 5, "ck1": 6, "cké8": 6, "ckéé16812": 6, "ck117655": 6,
	} {
		if got := Home(config.CRC32, key, 7); got != want {
			t.Errorf("%s: home %d, want %d", key, got, want)
		}
	}
}

func TestHomeDoesNotAllocate(t *testing.T) {
	for _, partitioner := range []config.Partitioner{config.Murmur2, config.CRC32, config.FNV1a} {
		if allocations := testing.AllocsPerRun(100, func() { Home(partitioner, "customer-17", 32) }); allocations > 0 {
			t.Errorf("%s allocates %v times", partitioner, allocations)
		}
	}
}
