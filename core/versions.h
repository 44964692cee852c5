#include "core/saves.h"
