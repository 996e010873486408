/* Types that two units share, so that dwz and type units have something to move. */
struct flags {
	unsigned ready : 1, level : 5;
	long wide : 20;
	char tail;
};

typedef struct node {
	struct node *next;
	int weight;
	short grid[2][3];
	struct flags flags;
	union {
		float ratio;
		unsigned char bytes[4];
	};
} node;

typedef const node fixed_node;

enum colour { RED = -1, GREEN, BLUE };

int total(fixed_node *list, int limit);
int report(int value);
