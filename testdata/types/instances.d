module shapes.instances;

extern (C++) class Counter
{
    long total;
    short step;
}

struct Either
{
    byte kind;
    union
    {
        int whole;
        float part;
    }
    Counter counter;
}

__gshared Either either;
