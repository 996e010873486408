/* Runs the SQL on standard input in a database in memory, and prints the rows. */
#include <sqlite3.h>
#include <stdio.h>

static int print(void *unused, int count, char **values, char **names)
{
	for (int i = 0; i < count; i++)
		printf("%s%c", values[i] ? values[i] : "", i + 1 < count ? '|' : '\n');
	return 0;
}

int main(void)
{
	static char text[1 << 16];
	sqlite3 *db;
	char *error = 0;
	fread(text, 1, sizeof text - 1, stdin);
	sqlite3_open(":memory:", &db);
	sqlite3_exec(db, text, print, 0, &error);
	return error ? fprintf(stderr, "%s\n", error) : 0;
}
