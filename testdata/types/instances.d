module shapes.instances;

extern (C++) class Counter
{
    long total;
    short step;
    void count() {}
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

extern (C++) interface Resettable
{
    void reset();
}

extern (C++) interface Stoppable
{
    void stop();
}

extern (C++) class Timer : Counter, Resettable, Stoppable
{
    long limit;
    void reset() {}
    void stop() {}
}

extern (C++) class Watch : Counter, Resettable
{
    long limit;
    void reset() {}
}
