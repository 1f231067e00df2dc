#include "server/server.h"

int main(int argc, char** argv) { return sluice::Main(argc, argv); }
