--- # Fabric fabric
{}
