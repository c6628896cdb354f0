from rackwright.stacks.program import main

main()
